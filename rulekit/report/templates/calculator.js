// Mirrors RuleModel: a rule is true, false or undecided, and the risks are link(intercept + adds).
"use strict";

const [FALSE, TRUE, UNDECIDED] = [0, 1, 2];
const STATES = ["false", "true", "undecided"];
const HOLDS = {
  "<": (answer, value) => answer < value,
  "<=": (answer, value) => answer <= value,
  ">": (answer, value) => answer > value,
  ">=": (answer, value) => answer >= value,
  in: (answer, levels) => levels.includes(answer),
};

function readAnswers(calculator) {
  const answers = new Map();
  for (const { dataset, type, value } of calculator.querySelectorAll("[data-variable]")) {
    if (value !== "") answers.set(dataset.variable, type === "number" ? +value : JSON.parse(value));
  }
  return answers;
}

function stateOf(conditions, answers) {
  const known = conditions.filter(([name]) => answers.has(name));
  if (!known.every(([name, op, value]) => HOLDS[op](answers.get(name), value))) return FALSE;
  return known.length === conditions.length ? TRUE : UNDECIDED;
}

function addUp(start, rows) {
  return rows.reduce((total, row) => total.map((value, place) => value + row[place]), start);
}

function risksOf(model, states) {
  const scores = addUp(model.intercept, model.terms.map((term, i) => term.adds[states[i]]));
  if (model.link === "identity") return scores;
  const odds = scores.map((score) => Math.exp(score - Math.max(...scores)));
  const sum = odds.reduce((a, b) => a + b);
  return odds.map((value) => value / sum);
}

// As in the rest of the report, rounding never claims 0% or 100%.
function percent(share) {
  const value = 100 * share;
  if (value > 0 && value <= 0.5) return "<1%";
  if (value >= 99.5 && value < 100 - 1e-9) return ">99%";
  return `${value.toLocaleString("en", { maximumFractionDigits: 0, roundingMode: "halfEven" })}%`;
}

// Return the text of each rule's cells, and last of the total's.
function sums(model, states) {
  if (model.isScore) {
    const rows = model.terms.map(({ points }, i) => [states[i] === TRUE ? points : 0, states[i] === FALSE ? 0 : points]);
    return [...rows, addUp([0, 0], rows)].map(([low, high]) => [low === high ? `${low}` : `${low} to ${high}`]);
  }
  const rows = model.terms.map((term, i) => term.shown[states[i]]);
  return [...rows, addUp(model.start, rows)].map((row) => row.map((value) => (+value.toFixed(3)).toFixed(3)));
}

function update(calculator, model) {
  const answers = readAnswers(calculator);
  const states = model.terms.map((term) => stateOf(term.conditions, answers));
  const withheld = states.filter((state) => state === UNDECIDED).length > states.length / 2;
  const risks = risksOf(model, states);
  const texts = sums(model, states);
  calculator.querySelectorAll("[data-state], .total").forEach((row, i) => {
    if (i < states.length) row.dataset.state = row.querySelector(".state").textContent = STATES[states[i]];
    const isHidden = i === states.length && withheld && !model.isScore;
    row.querySelectorAll(".sum").forEach((cell, j) => (cell.textContent = isHidden ? "" : texts[i][j]));
  });
  for (const cell of calculator.querySelectorAll("[data-class]")) {
    const risk = risks[model.classes.indexOf(cell.dataset.class)];
    cell.textContent = withheld ? "–" : percent(risk);
    cell.title = withheld ? "" : risk;
  }
  const call = model.classes[risks.indexOf(Math.max(...risks))];
  calculator.querySelector(".call").textContent = withheld ? "–" : call;
  calculator.querySelector(".withheld").hidden = !withheld;
}

for (const calculator of document.querySelectorAll(".calculator")) {
  const model = JSON.parse(calculator.dataset.model);
  calculator.querySelector("fieldset").disabled = false;
  calculator.querySelector(".scripted").hidden = false;
  calculator.addEventListener("input", () => update(calculator, model));
  calculator.addEventListener("submit", (event) => event.preventDefault());
  update(calculator, model);
}
