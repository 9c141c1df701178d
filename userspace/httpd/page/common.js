// SPDX-License-Identifier: MIT
// What the page's parts share. routes/assets.c joins them into one script, with this one first.
// Ids stay strings throughout: a JavaScript number holds only 53 bits.
// No control is ever disabled, because a disabled one drops the keyboard's focus.
/* exported number, element, moveFocusOut, reveal, markInvalid, relative, copy, onEnter */

const $ = (id) => document.getElementById(id);
const number = (value) => value.toLocaleString("en");

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

// Writing the same text again would make a screen reader repeat it, and drop a selection.
function say(node, text) {
  if (node.textContent !== text) node.textContent = text;
  node.hidden = !text;
}

// Call it before hiding or replacing what is in the container.
function moveFocusOut(container, target) {
  if (container.contains(document.activeElement)) target.focus({ preventScroll: true });
}

// Scrolls to the last node, and to the others as far as they fit. The focus must stay in sight.
function reveal(nodes, heir) {
  for (const node of nodes) node.scrollIntoView({ block: "nearest" });
  const { top, bottom } = document.activeElement.getBoundingClientRect();
  if (top < 0 || bottom > innerHeight) heir.focus();
}

function markInvalid(boxes, culprit) {
  for (const id of boxes) $(id).setAttribute("aria-invalid", id === culprit);
}

function relative(ms) {
  const units = [["year", 31557600], ["month", 2629800], ["day", 86400], ["hour", 3600],
                 ["minute", 60], ["second", 1]];
  const [unit, seconds] = units.find(([, size]) => Math.abs(ms) >= size * 1000) ?? [];
  if (!unit) return "just now";
  return new Intl.RelativeTimeFormat("en").format(Math.trunc(ms / 1000 / seconds), unit);
}

async function copy(button, text) {
  let copied = true;
  try {
    await navigator.clipboard.writeText(text);
  } catch {
    // Plain HTTP has no clipboard API, except on loopback.
    document.oncopy = (event) => {
      event.clipboardData.setData("text/plain", text);
      event.preventDefault();
    };
    copied = document.execCommand("copy");
    document.oncopy = null;
  }
  say(button, copied ? "Copied" : "Failed");
  setTimeout(() => say(button, button.dataset.label), 1500);
}

function onEnter(node, action) {
  node.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.isComposing) return;
    event.preventDefault();
    action();
  });
}
