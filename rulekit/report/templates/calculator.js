// Mirrors `rulekit predict`: an answer that is not valid counts as blank, a rule is true, false or
// undecided, and too many blanks give no risk. Fewer give the range that they leave open.
"use strict";

const [FALSE, TRUE, UNDECIDED] = [0, 1, 2];
const STATES = ["false", "true", "undecided"];
const NONE = "–";
const HOLDS = {
  "<": (answer, value) => answer < value,
  "<=": (answer, value) => answer <= value,
  ">": (answer, value) => answer > value,
  ">=": (answer, value) => answer >= value,
  in: (answer, levels) => levels.includes(answer),
};

const all = (node, selector) => [...node.querySelectorAll(selector)];
const sum = (values) => values.reduce((a, b) => a + b, 0);
const span = (low, high) => (low === high ? `${low}` : `${low} to ${high}`);

// As in the rest of the report, rounding never claims 0% or 100%.
function percent(share) {
  const value = 100 * share;
  if (value > 0 && value <= 0.5) return "<1%";
  if (value >= 99.5 && value < 100 - 1e-9) return ">99%";
  return `${value.toLocaleString("en", { maximumFractionDigits: 0, roundingMode: "halfEven" })}%`;
}

// Return a field's value, null if it is empty, or NaN if it is not valid.
function valueOf(input, field) {
  const text = input.value.trim();
  if (text === "") return null;
  if (input.tagName === "SELECT") return JSON.parse(text);
  // Many phones' number pads have only a comma. In 1,250 it may mark thousands, so that is refused.
  const pointed = /^[-+]?[1-9]\d{0,2},\d{3}$/.test(text) ? text : text.replace(",", ".");
  const number = /^[-+]?(\d+\.?\d*|\.\d+)$/.test(pointed) ? Number(pointed) : NaN;
  if (field.values) return new Map(field.values).get(number) ?? NaN;
  return number >= (field.low ?? -Infinity) && number <= (field.high ?? Infinity) ? number : NaN;
}

// The first field that holds a valid value answers: a test comes before its substitute.
function answerOf(item, fields) {
  const problems = [];
  const values = all(item, "input, select").map((input, place) => {
    const value = valueOf(input, fields[place]);
    input.setAttribute("aria-invalid", Number.isNaN(value));
    if (!Number.isNaN(value)) return value;
    problems.push(`“${input.value.trim()}” is not used. ${fields[place].hint}`);
    return null;
  });
  const message = item.querySelector(".problem");
  message.textContent = problems.join(" ");
  message.hidden = problems.length === 0;
  const used = values.findIndex((value) => value !== null);
  all(item, ".scale").forEach((scale, place) => scale.classList.toggle("used", place === used));
  return values[used] ?? null;
}

function stateOf(conditions, answers) {
  const known = conditions.filter(([name]) => answers.get(name) !== null);
  if (!known.every(([name, op, value]) => HOLDS[op](answers.get(name), value))) return FALSE;
  return known.length === conditions.length ? TRUE : UNDECIDED;
}

function cardOutcome(calculator, model, answers) {
  let totals = [0];
  all(calculator, ".item").forEach((item, place) => {
    const { name, bands } = model.questions[place];
    const isBlank = answers.get(name) === null;
    const holds = ({ conditions }) => conditions.length && stateOf(conditions, answers) === TRUE;
    const met = isBlank ? null : (bands.find(holds) ?? bands.find((b) => !b.conditions.length));
    for (const scale of all(item, ".scale")) {
      const shown = scale.classList.contains("used") ? met : null;
      all(scale, "li").forEach((band, i) => band.classList.toggle("met", bands[i] === shown));
      scale.querySelector("output").textContent = shown?.points ?? "";
    }
    const open = met ? [met] : bands;
    totals = [...new Set(totals.flatMap((total) => open.map((band) => total + band.points)))];
  });
  const blanks = [...answers.values()].filter((answer) => answer === null).length;
  const withheld = blanks > model.mostBlank;
  for (const row of all(calculator, "[data-total]")) {
    row.classList.toggle("met", !withheld && totals.includes(Number(row.dataset.total)));
  }
  const total = span(Math.min(...totals), Math.max(...totals));
  calculator.querySelector(".total").textContent = blanks === answers.size ? NONE : total;
  const limits = model.outcomes.map((_, place) => {
    const risks = totals.map((each) => model.risks[each][place]);
    return risks.includes(null) ? null : [Math.min(...risks), Math.max(...risks)];
  });
  return { withheld, limits };
}

// Each undecided rule may go either way, so the limits hold whatever the blank answers are.
function rulesOutcome(calculator, model, answers) {
  const states = model.terms.map((term) => stateOf(term.conditions, answers));
  all(calculator, "[data-state]").forEach((row, i) => {
    row.dataset.state = row.lastElementChild.textContent = STATES[states[i]];
  });
  const limit = (pick, score) =>
    score(model.intercept) +
    sum(model.terms.map(({ adds }, i) => (states[i] === UNDECIDED ? pick(...adds.map(score)) : score(adds[states[i]]))));
  const risk = (own, toward, against) =>
    model.link === "identity"
      ? limit(toward, (scores) => scores[own])
      : 1 / sum(model.intercept.map((_, other) => Math.exp(limit(against, (scores) => scores[other] - scores[own]))));
  const undecided = states.filter((state) => state === UNDECIDED).length;
  const limits = model.outcomes.map((own) => [risk(own, Math.min, Math.max), risk(own, Math.max, Math.min)]);
  return { withheld: undecided > states.length / 2, limits };
}

function update(calculator, model) {
  const items = all(calculator, ".item");
  const answers = new Map(model.questions.map(({ name, fields }, i) => [name, answerOf(items[i], fields)]));
  const isEmpty = [...answers.values()].every((answer) => answer === null);
  const { withheld, limits } = (model.terms ? rulesOutcome : cardOutcome)(calculator, model, answers);
  all(calculator, ".risk").forEach((cell, place) => {
    const ends = withheld ? null : limits[place];
    cell.textContent = ends ? span(...ends.map(percent)) : NONE;
    cell.dataset.limits = JSON.stringify(ends);
  });
  const isOpen = !withheld && limits.some((ends) => ends && ends[0] !== ends[1]);
  calculator.querySelector(".outcome").classList.toggle("empty", isEmpty);
  calculator.querySelector(".withheld").hidden = !withheld;
  calculator.querySelector(".open-range").hidden = !isOpen;
}

for (const calculator of all(document, ".calculator")) {
  const model = JSON.parse(calculator.dataset.model);
  const form = calculator.querySelector("form");
  calculator.querySelector("fieldset").disabled = false;
  all(calculator, ".scripted, .outcome").forEach((node) => (node.hidden = false));
  form.addEventListener("input", () => update(calculator, model));
  form.addEventListener("submit", (event) => event.preventDefault());
  calculator.querySelector("button").addEventListener("click", () => {
    form.reset();
    update(calculator, model);
  });
  update(calculator, model);
}

addEventListener("hashchange", () => all(document, ".menu").forEach((menu) => (menu.open = false)));
