# The image is built on one machine and run on another, so compile for what all of them have.
if [ "$(uname -m)" = x86_64 ]; then
  export NUMBA_CPU_NAME=haswell NUMBA_CPU_FEATURES=+avx2,+fma,+bmi,+bmi2
fi
