// Select several cards, for the bar that acts on them together.

import { $, $$ } from "./dom.js";

const ticks = () => $$(".tick input");
let last = null; // The tick that a Shift-click selects from.

export function showSelection() {
  if (!$("#selection")) return;
  const count = ticks().filter((one) => one.checked).length;
  $("#selection").hidden = !count;
  $("#selected").textContent = `${count} selected`;
}

export function selectAll(checked) {
  for (const tick of ticks()) tick.checked = checked;
  showSelection();
}

function extendTo(tick, isRange) {
  const ends = [last, tick].map((one) => ticks().indexOf(one)).sort((a, b) => a - b);
  if (isRange && ends[0] >= 0) for (const one of ticks().slice(ends[0], ends[1] + 1)) one.checked = tick.checked;
  last = tick;
  showSelection();
}

addEventListener("click", (event) => {
  const { target, shiftKey } = event;
  if (target.id === "select-all" || target.id === "select-none") return selectAll(target.id === "select-all");
  if (target.matches(".tick input")) return extendTo(target, shiftKey);
  // Once something is selected, a tap on a picture selects it too, and does not open it.
  const tick = target.matches(".card a img") && $(".tick input", target.closest(".card"));
  if (!tick || $("#selection").hidden) return;
  event.preventDefault();
  tick.checked = !tick.checked;
  extendTo(tick, shiftKey);
});

addEventListener("pageshow", showSelection); // Going back restores the ticks.
