"use strict";
const $ = (selector) => document.querySelector(selector);
const model = JSON.parse($("#model").textContent);
const units = model.weights.length, width = model.steps.length, parameters = width - 1;

// (draw, unit, parameter), with each unit's resampling factor after its parameters.
const draws = (() => {
  const text = atob(model.draws), numbers = new Int16Array(text.length / 2);
  for (let i = 0; i < numbers.length; i++) numbers[i] = text.charCodeAt(2 * i) | (text.charCodeAt(2 * i + 1) << 8);
  return numbers;
})();
const drawCount = draws.length / (units * width);

// The model's columns for an attribute, read from its table of knots.
function columns({ knots, rows, log }, at) {
  if (at === null) return rows[0].map(() => 0);
  const left = Math.max(0, knots.slice(0, -1).filter((knot) => knot <= at).length - 1);
  const [start, here, end] = [knots[left], at, knots[left + 1]].map(log ? Math.log : Number);
  const along = (here - start) / (end - start);
  return rows[left].map((value, i) => (1 - along) * value + along * rows[left + 1][i]);
}

function rowOf(product) {
  const mains = model.axes.map((axis, a) => columns(axis, product.at[a]));
  const pairs = model.interactions.flatMap(([a, b]) => mains[a].flatMap((x) => mains[b].map((y) => x * y)));
  return [...mains.flat(), ...pairs, ...(model.noneRow ? [0] : [])];
}

// Whether the answers determine the difference between two alternatives.
function comparable(row, other) {
  const gap = row.map((value, i) => value - other[i]);
  const drift = model.directions.map((direction) => direction.reduce((sum, d, i) => sum + d * gap[i], 0));
  return Math.hypot(...drift) <= 1e-6 * Math.hypot(...gap.map((value, i) => value / model.scales[i])) + 1e-10;
}

// Each alternative's share: its value, and one figure for each draw.
function simulate(alternatives, group) {
  const count = alternatives.length, utility = new Float64Array(count), odds = new Float64Array(count);
  const weights = group.weights ?? model.weights.map((weight, unit) => weight * group.members[unit]);
  const offsets = Float64Array.from(alternatives, (one) => one.offset);
  const scaled = (steps) => Float64Array.from(alternatives.flatMap(({ row }) => row.map((x, i) => x * steps[i] * model.exponent)));
  const normalised = (sums, total = sums.reduce((a, b) => a + b)) => sums.map((sum) => sum / total);

  function run(numbers, start, stride, x, factor) {
    const steady = new Float64Array(count), resampled = new Float64Array(count);
    for (let unit = 0, at = start; unit < units; unit++, at += stride) {
      if (!weights[unit]) continue;
      let top = -Infinity, total = 0;
      for (let j = 0; j < count; j++) {
        let sum = offsets[j];
        for (let i = 0; i < parameters; i++) sum += x[j * parameters + i] * numbers[at + i];
        utility[j] = sum;
        if (sum > top) top = sum;
      }
      for (let j = 0; j < count; j++) {
        odds[j] = Math.exp(utility[j] - top);
        if (model.keep) {
          let better = 0, tied = 0;
          for (const other of utility) other > utility[j] ? better++ : (tied += other === utility[j]);
          odds[j] *= Math.min(1, Math.max(0, (model.keep - better) / tied));
        }
        total += odds[j];
      }
      const weight = weights[unit] / total, again = weight * factor(unit, at);
      for (let j = 0; j < count; j++) {
        steady[j] += weight * odds[j];
        resampled[j] += again * odds[j];
      }
    }
    return [normalised(steady), normalised(resampled)];
  }

  const x = scaled(model.steps);
  const runs = Array.from({ length: drawCount }, (_, draw) =>
    run(draws, draw * units * width, width, x, (unit, at) => (group.factors ? group.factors[draw][unit] : draws[at + parameters])));
  const points = model.point ? [run(model.point, 0, parameters, scaled(model.steps.map(() => 1)), () => 1)] : runs;
  return alternatives.map((_, j) => ({
    value: points.reduce((sum, [steady]) => sum + steady[j], 0) / points.length,
    draws: runs.map(([, resampled]) => resampled[j]),
  }));
}

function interval(values) {
  const sorted = Float64Array.from(values).sort(), last = sorted.length - 1;
  return [(1 - model.confidence) / 2, (1 + model.confidence) / 2].map((p) => {
    const place = Math.min(last, Math.max(0, p * (last + 2) - 1)), left = Math.floor(place);
    return sorted[left] + (place - left) * (sorted[Math.ceil(place)] - sorted[left]);
  });
}

const inside = (rule, at) => rule.every(([a, above, below]) => at[a] !== null && at[a] > above && at[a] < below);

// A product's positions, without those of attributes that do not apply to it.
function applying({ at }) {
  const own = [...at];
  for (const [a, parent, allowed] of model.conditions) if (!allowed.includes(own[parent])) own[a] = null;
  return own;
}

const nearness = (x, above, level, below) => (x === null ? 0 : Math.max(0, x < level ? (x - above) / (level - above) : (below - x) / (below - level)));

// Between two sizes, conditional prices lie between theirs.
function testedRange(a, at) {
  const rows = a === model.price ? model.priceRows : [];
  const weights = rows.map(([kind]) => kind.reduce((weight, [b, ...span]) => weight * nearness(at[b], ...span), 1));
  const total = (valueOf) => weights.reduce((sum, weight, row) => sum + weight * valueOf(row), 0);
  const priceAt = (_, tier) => +total((row) => rows[row][1][tier]).toPrecision(15);
  const ends = total(() => 1) > 1 - 1e-9 ? rows[0][1].map(priceAt) : model.axes[a].knots;
  return [Math.min(...ends), Math.max(...ends)];
}

// What turns a product's share into the chosen measure, or null if it has none.
function worth({ name, at, cost }) {
  if (!isMoney()) return 1;
  const profit = $("#measure").value === "profit";
  if (name === null || (profit && cost === null)) return null;
  const unitCost = profit ? model.costs.reduce((sum, [a, axis]) => sum + columns(axis, at[a])[0], cost) : 0;
  return ((at[model.price] ?? 0) - unitCost) * (model.size * chosenGroup().fraction || 1);
}

// A scenario's figures by product name (null for None) and its messages. It has no figures if they would be wrong.
function evaluate({ products }) {
  const offered = products.filter((product) => product.offered).map((product) => ({ ...product, at: applying(product) }));
  const errors = [], flags = [];
  for (const { name, at } of offered) {
    model.axes.forEach((axis, a) => {
      const [low, high] = testedRange(a, at);
      if (at[a] === null || (at[a] >= low && at[a] <= high)) return;
      if (Number.isNaN(at[a])) errors.push(`${name} needs a number for ${axis.name}.`);
      else (model.extrapolate && !(axis.log && at[a] <= 0) ? flags : errors).push(`${name}: ${axis.name} ${at[a]} is outside the tested range, ${low} to ${high}.`);
    });
    if (model.prohibitions.some((rule) => inside(rule, at))) flags.push(`${name} is prohibited in the study: nobody was shown it.`);
  }
  if (!offered.length) errors.push("Put a product on offer.");
  if (new Set(offered.map(({ name }) => name)).size < offered.length) errors.push("Give each product a name of its own.");
  if (errors.length) return { messages: errors };
  const alternatives = offered.map((product) => ({ ...product, row: rowOf(product) }));
  if ($("#none").checked) alternatives.push({ name: null, row: model.noneRow, offset: model.noneOffset });
  if (!alternatives.every(({ row }) => comparable(row, alternatives[0].row)))
    return { messages: ["The answers cannot compare these products. Use combinations that were shown; see the notes."] };
  const shares = simulate(alternatives, chosenGroup());
  if (!shares.every(({ value }) => Number.isFinite(value))) return { messages: ["Stay nearer the tested range."] };
  const figures = new Map();
  alternatives.forEach((one, j) => {
    const factor = worth(one);
    if (factor !== null) figures.set(one.name, { value: shares[j].value * factor, draws: shares[j].draws.map((share) => share * factor) });
  });
  return { figures, messages: flags };
}

// Text only ever reaches the page as a text node or a property, so a label cannot become markup.
function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}
const options = (labels) => labels.map((label, index) => make("option", { value: index }, label));
const isMoney = () => $("#measure").value !== "share";
const chosenGroup = () => model.groups[$("#group").selectedIndex];

function shown(value, signed) {
  const digits = isMoney() ? (model.size ? { notation: "compact", maximumSignificantDigits: 3 } : { minimumFractionDigits: 2, maximumFractionDigits: 2 }) : { minimumFractionDigits: 1, maximumFractionDigits: 1 };
  const size = Math.abs(isMoney() ? value : 100 * value).toLocaleString("en", digits);
  const sign = !/[1-9]/.test(size) ? "" : value < 0 ? "−" : signed ? "+" : "";
  return isMoney() ? sign + model.currency + size : sign + size + (signed ? "" : "%");
}

function cell(figure, signed) {
  if (!figure) return make("td", {}, "–");
  const [low, high] = interval(figure.draws), className = !signed ? "" : low > 1e-9 ? "gain" : high < -1e-9 ? "loss" : "";
  const td = make("td", { className }, shown(figure.value, signed));
  if (drawCount) td.append(make("small", {}, `${shown(low, signed)} to ${shown(high, signed)}`));
  Object.assign(td.dataset, { value: figure.value, low, high });
  return td;
}

function bar(figure, letter, longest) {
  const percent = (value) => Math.max(0, (100 * value) / longest);
  const part = (from, to) => make("i", { style: `left: ${percent(from)}%; width: ${percent(to) - percent(from)}%` });
  return make("div", { className: `bar ${letter}` }, ...(figure ? [part(0, figure.value), part(...interval(figure.draws))] : []));
}

function showResults() {
  for (const side of sides) side.result ??= evaluate(side);
  const [a, b] = sides.map(({ result }) => result.figures), zero = { value: 0, draws: Array(drawCount).fill(0) };
  const all = [...(a ?? []), ...(b ?? [])];
  const names = [...new Set(all.map(([name]) => name))].sort((x, y) => (x === null) - (y === null));
  const longest = Math.max(...all.map(([, { value, draws }]) => interval(draws)[1] || value));
  $("#messages").replaceChildren(...sides.flatMap(({ letter, result }) =>
    result.messages.map((message) => make("p", { className: "problem" }, `Scenario ${letter}. ${message}`))));
  $("thead").replaceChildren(make("tr", {}, make("th", {}, "Product"), make("th", { className: "bars" }),
    ...sides.map(({ letter }) => make("th", { className: letter }, letter)), make("th", {}, isMoney() ? "B − A" : "B − A, points")));
  const plus = (x = zero, y = zero, sign = 1) => ({ value: x.value + sign * y.value, draws: x.draws.map((value, draw) => value + sign * y.draws[draw]) });
  const line = (label, before, after, className = "") => make("tr", { className }, make("th", { scope: "row" }, label),
    make("td", { className: "bars" }, ...(className ? [] : [bar(before, "A", longest), bar(after, "B", longest)])),
    cell(before), cell(after), cell(a && b && plus(after, before, -1), true));
  const ours = model.ours.filter((name) => names.includes(name));
  const together = (figures) => figures && ours.reduce((sum, name) => plus(sum, figures.get(name)), zero);
  $("tbody").replaceChildren(...names.map((name) => line(name ?? "None of these", a?.get(name), b?.get(name))),
    ...(ours.length > 1 ? [line(ours.join(" + "), together(a), together(b), "total")] : []));
  const { people, fraction } = chosenGroup(), whole = (number) => Math.round(number).toLocaleString("en");
  $("#basis").textContent = `Based on ${whole(people)} respondents.`
    + (!isMoney() ? "" : model.size ? ` Amounts are from ${whole(model.size * fraction)} potential buyers.` : " Amounts are per potential buyer.")
    + (drawCount ? ` Small figures are ${+(100 * model.confidence).toFixed(1)}% intervals. A change in bold is clear of zero.` : "");
  for (const side of sides) for (const mark of side.marks) mark();
  $("main").ariaBusy = "false";
}

// A dragged slider fires faster than a large study is simulated, so updates wait for the next frame.
function update(...changed) {
  for (const side of changed) side.result = null;
  if ($("main").ariaBusy !== "true") requestAnimationFrame(showResults);
  $("main").ariaBusy = "true";
}

function field(side, product, axis, a) {
  if (!axis.optional) product.at[a] ??= axis.positions[0];
  const ariaLabel = `${side.letter}, ${product.name}, ${axis.name}`, at = product.at[a];
  const set = (value) => { product.at[a] = value; update(side); };
  const box = make("div", {}, make("span", { title: axis.name }, axis.heading));
  if (axis.numeric) {
    const step = 10 ** Math.floor(Math.log10((axis.knots.at(-1) - axis.knots[0]) / 50));
    const title = axis.labels.map((label, i) => (label.includes(axis.positions[i]) ? label : `${label} = ${axis.positions[i]}`)).join(", ");
    const typed = make("input", { type: "number", step: "any", value: at ?? "", ariaLabel, title: `Tested: ${title}`, placeholder: axis.optional ? model.notApplicable : "" });
    const slider = make("input", { type: "range", step: "any", ariaLabel: `${ariaLabel}, slider` });
    side.marks.push(() => {
      [slider.min, slider.max] = testedRange(a, applying(product));
      if (document.activeElement !== slider) slider.value = typed.value;
    });
    typed.oninput = () => set(axis.optional && !typed.value && !typed.validity.badInput ? null : typed.valueAsNumber);
    slider.oninput = () => {
      const [value, min, max] = [slider.value, slider.min, slider.max].map(Number), round = +(Math.round(value / step) * step).toPrecision(12);
      set((typed.value = value === min || value === max ? value : Math.min(max, Math.max(min, round))));
    };
    box.append(typed, slider);
  } else {
    const labels = axis.optional ? [...axis.labels, model.notApplicable] : axis.labels;
    const select = make("select", { ariaLabel, onchange: () => set(axis.positions[select.value] ?? null) }, ...options(labels));
    select.value = at === null ? axis.labels.length : at - 1;
    box.append(select);
  }
  side.marks.push(() => {
    const own = applying(product), twin = sides[0].products.find(({ name }) => name === product.name);
    box.classList.toggle("changed", side === sides[1] && twin?.at[a] !== product.at[a]);
    box.classList.toggle("idle", model.conditions.some(([child, parent, allowed]) => child === a && !allowed.includes(own[parent])));
  });
  return box;
}

// `loaded` is the number of the scenario that these products are, which is named until they are edited.
function showProducts(side, products, loaded = "") {
  side.load.value = loaded;
  Object.assign(side, { products: structuredClone(products), marks: [] });
  side.list.replaceChildren(...side.products.map((product) => {
    const name = make("input", { type: "text", value: product.name, ariaLabel: `${side.letter}, ${product.name}, name` });
    const offered = make("input", { type: "checkbox", checked: product.offered, ariaLabel: `${side.letter}, ${product.name}, on offer` });
    const row = make("div", { className: product.offered ? "product" : "product off" },
      make("div", { className: "name" }, make("label", {}, offered, "On offer"), name),
      make("div", { className: "fields" }, ...model.axes.map((axis, a) => field(side, product, axis, a))));
    name.oninput = () => { product.name = name.value; update(side); };
    offered.onchange = () => { row.classList.toggle("off", !(product.offered = offered.checked)); update(side); };
    return row;
  }));
  update(side);
}

function addProduct(side) {
  let number = side.products.length + 1;
  while (sides.some(({ products }) => products.some(({ name }) => name === `Product ${number}`))) number++;
  const added = { ...model.blank, name: `Product ${number}` };
  showProducts(side, [...side.products, added].slice(0, model.mostProducts));
}

const sides = [..."AB"].map((letter) => ({ letter, list: make("div", {}) }));
sides.forEach((side, index) => {
  const other = sides[1 - index], button = (text, onclick) => make("button", { onclick }, text);
  const load = make("select", { ariaLabel: `${side.letter}, load` }, make("option", { value: "" }, "Load…"), ...options(model.scenarios.map(({ name }) => name)));
  const show = (number) => showProducts(side, model.scenarios[number].products, number);
  side.load = load;
  load.onchange = () => load.value && show(load.value);
  side.list.oninput = () => { load.value = ""; };
  $("#editors").append(make("section", { className: side.letter, id: side.letter },
    make("div", { className: "controls" }, make("h2", {}, `Scenario ${side.letter}`), load,
      button(`Copy ${other.letter}`, () => showProducts(side, other.products)), button("Add a product", () => addProduct(side))), side.list));
  show(Math.min(index, model.scenarios.length - 1));
});
$("#group").append(...options(model.groups.map(({ name }) => name)));
$("#measure").append(...model.measures.map((value) => make("option", { value }, value[0].toUpperCase() + value.slice(1))));
$("#none").checked = model.none;
for (const [id, used] of [["#group", model.groups.length > 1], ["#measure", model.price !== null], ["#none", model.noneRow]]) {
  $(id).parentElement.hidden = !used;
  $(id).onchange = () => update(...sides);
}
