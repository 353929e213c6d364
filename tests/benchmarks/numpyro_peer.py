"""Runs one chain of NumPyro's NUTS on a hierarchical logit, in that package's own Python.

The model is non-centred, with an LKJ prior. Reads x (respondent, task, alternative, parameter) and y from the
first file, and writes the draws and the seconds, without compiling, to the second.
"""

import sys
import time

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
from numpyro.infer import NUTS

source, target, chain, warm_up, draws = *sys.argv[1:3], *map(int, sys.argv[3:])
x, y = (jnp.asarray(np.load(source)[name]) for name in "xy")
people, size = len(x), x.shape[-1]


def model():
    mean = numpyro.sample("mean", dist.Normal(0, 5).expand([size]))
    sds = numpyro.sample("sds", dist.HalfNormal(2.5).expand([size]))
    root = numpyro.deterministic("root", sds[:, None] * numpyro.sample("lower", dist.LKJCholesky(size, 2)))
    beta = mean + numpyro.sample("z", dist.Normal().expand([people, size])) @ root.T
    numpyro.sample("y", dist.Categorical(logits=jnp.einsum("itak,ik->ita", x, beta)), obs=y)


sampler = NUTS(model)
state = sampler.init(jax.random.key(chain), warm_up)
constrained = sampler.postprocess_fn((), {})


def iterate(state):
    state = sampler.sample(state, (), {})
    values = constrained(state.z)
    return state, (values["mean"], values["root"] @ values["root"].T)


compiled = jax.jit(lambda state: jax.lax.scan(lambda s, _: iterate(s), state, length=warm_up + draws)[1])
compiled = compiled.lower(state).compile()
start = time.perf_counter()
means, covariances = jax.block_until_ready(compiled(state))
np.savez(
    target, seconds=time.perf_counter() - start, means=means[warm_up:], covariances=covariances[warm_up:]
)
