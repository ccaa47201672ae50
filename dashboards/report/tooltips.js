// Without this a browser shows a mark's <title> late, and a phone not at all.
const tip = document.getElementById("tip");
for (const title of document.querySelectorAll("figure title")) {
  title.parentNode.dataset.tip = title.textContent;
  title.parentNode.setAttribute("aria-label", title.textContent);
  title.remove();
}
// A finger is wider than a dot, so a tap takes the nearest mark within reach.
function nearest({ target, clientX: x, clientY: y }) {
  let found, reach = 24;
  for (const mark of target.closest?.("figure svg")?.querySelectorAll("[data-tip]") ?? []) {
    const box = mark.getBoundingClientRect();
    const away = Math.hypot(Math.max(box.left - x, 0, x - box.right), Math.max(box.top - y, 0, y - box.bottom));
    if (away < reach) [found, reach] = [mark, away];
  }
  return found;
}
function show(event) {
  const words = event.target.dataset?.tip ?? nearest(event)?.dataset.tip;
  tip.hidden = !words;
  if (!words) return;
  tip.textContent = words;
  const left = Math.min(event.clientX + 12, document.documentElement.clientWidth - tip.offsetWidth - 4);
  const above = event.clientY - tip.offsetHeight - 12;
  tip.style.left = `${Math.max(left, 4)}px`;
  tip.style.top = `${above < 0 ? event.clientY + 16 : above}px`;
}
addEventListener("pointermove", show);
addEventListener("pointerdown", show);
addEventListener("scroll", () => (tip.hidden = true));
// The page cannot know when it will be read.
const age = document.getElementById("age");
const days = Math.floor((Date.now() - Date.parse(age.dataset.built)) / 864e5);
if (days >= 2) {
  age.textContent = `These tables were built ${days} days ago. Run coldstart build and coldstart report for today's.`;
  age.hidden = false;
}
