// SPDX-License-Identifier: MIT
// Takes an id apart, and keeps the page's link to it.
/* global $, element, say, moveFocusOut, markInvalid, relative, copy, onEnter */
/* global call, device, now, made */
/* exported decodeAgain, userEdits */

const TYPING_MS = 150;
const FUTURE_MS = 60000;
const TEXT_MAX = 2000;

const holds = (field, bit) => bit >= field.shift && bit < field.shift + field.bits;
const readable = (time) => time.replace("T", " ").replace("Z", " UTC");

// The answer to a decoding counts only while no later one has begun.
let decodings = 0;
let shown = null;
let decodeAgain = false;
// The text for which the layout box was set, or "" if it was set before there was any.
let choiceFor = "";
// A link set the box, and its sender had only assumed that layout.
let choiceAssumed = false;
// The text in the id's box, and the id that was last found in it.
let entry = { text: "", id: "" };
let shownInFuture = false;
let typingTimer;
// Counts the user's changes to the decoder. An id that arrives after one does not replace it.
let userEdits = 0;

// For what the user does to the decoder.
const edit = (action) => (event) => {
  userEdits++;
  action(event);
};

// Dims every bit outside the field; null lights them all.
function spotlight(field) {
  [...$("bar").children].reverse().forEach((cell, bit) => {
    cell.classList.toggle("dim", field !== null && !holds(field, bit));
  });
}

function showFields(fields) {
  $("bar").replaceChildren();
  $("fields").replaceChildren();
  let slots = 0;
  for (const field of fields.filter(({ bits }) => bits)) {
    const folded = field.role === "folded";
    const tone = field.role === "slot" && slots++ % 2 ? "slot-next" : field.role;
    const cells = folded ? [] : [...field.binary].map((digit) =>
      element("span", { className: digit === "1" ? "one" : "", title: field.name }, digit));
    const parts = folded ? fields.filter((part) => part !== field && holds(field, part.shift))
                         : [field];
    const row = element("tr", {},
      element("th", { scope: "row" }, field.name),
      element("td", {}, parts.map(({ bits }) => bits).join(" + ")),
      element("td", {}, field.value));
    for (const node of [row, ...cells]) {
      node.dataset.tone = tone;
      node.onpointerenter = () => spotlight(field);
      node.onpointerleave = () => spotlight(null);
    }
    $("bar").append(...cells);
    $("fields").append(row);
  }
}

const isInFuture = (result) => result.unix_ms > now() + (device?.ahead_ms ?? 0) + FUTURE_MS;

// An id does not tell its layout, so a date that nobody chose the layout for is only a guess.
const isAssumed = (result) => (choiceAssumed || !$("layout").value) &&
  !result.site_layout && !made.includes(result.id);

function showDoubt(result) {
  const others = result.readings.filter(({ layout, plausible }) =>
    plausible && layout !== result.layout);
  let doubt = "";
  shownInFuture = isInFuture(result);
  if (shownInFuture) {
    doubt = `This time is in the future, so ${result.bits === 64 ? "the layout or " : ""}` +
            "a clock is wrong.";
  } else if (result.site_layout && result.site_layout !== result.layout) {
    doubt = `The site in this link uses the layout ${result.site_layout}.`;
  } else if (others.length && isAssumed(result)) {
    doubt = `This assumes the layout ${result.layout}. An id from elsewhere may have another.`;
  }
  say($("doubt-text"), doubt);
  $("doubt").hidden = !doubt;
  $("readings").replaceChildren(...others.map(({ layout, time }) => {
    const onclick = edit(() => chooseLayout(layout));
    return element("button", { onclick }, layout, element("small", {}, time.split("T")[0]));
  }));
}

function showAge() {
  say($("age"), shown?.time ? relative(shown.unix_ms - now()) : "");
}

function showDecoded(result, problem = "", culprit = "") {
  shown = result;
  moveFocusOut($("result"), $("layout"));
  say($("decode-error"), problem);
  markInvalid(["id", "layout", "custom"], culprit);
  $("answer").setAttribute("aria-busy", false);
  $("result").hidden = !result;
  $("empty").hidden = Boolean(result || problem);
  $("copy").setAttribute("aria-disabled", !result);
  if (!result) return;

  const about = [];
  const when = new Date(result.unix_ms);
  if (result.time && when.getTimezoneOffset()) {
    about.push(when.toLocaleString(undefined, { dateStyle: "medium", timeStyle: "long" }));
  }
  if ($("id").value.trim().toLowerCase() !== result.id.toLowerCase()) about.push(`id ${result.id}`);
  say($("time"), result.time ? readable(result.time) : "This id holds no time");
  say($("read-as"), `read as ${result.layout}`);
  say($("about"), about.join(" · "));
  $("bar").setAttribute("aria-label", `The ${result.bits} bits, coloured by field`);
  showAge();
  showDoubt(result);
  showFields(result.fields);
}

function fitEntry() {
  $("id").style.height = "auto";
  if ($("id").value) $("id").style.height = `${$("id").scrollHeight + 2}px`;
  if ($("layout").value !== "custom") moveFocusOut($("custom-row"), $("layout"));
  $("custom-row").hidden = $("layout").value !== "custom";
}

// Takes the old result off show, and makes every answer that is on its way stale.
function beginDecoding() {
  shown = null;
  decodeAgain = false;
  clearTimeout(typingTimer);
  moveFocusOut($("answer"), $("layout"));
  $("answer").setAttribute("aria-busy", true);
  $("copy").setAttribute("aria-disabled", true);
  fitEntry();
  return ++decodings;
}

function dropLink() {
  if (location.hash) history.replaceState(null, "", location.pathname + location.search);
}

// Only the id goes into the address: the text around it may be private.
function writeLink(fields) {
  const link = new URLSearchParams(Object.entries(fields).filter(([, value]) => value));
  if (fields.id) history.replaceState(null, "", `#${link}`);
}

function linkResult(result) {
  const layout = result.bits === 64 && result.layout;
  entry.id = result.id;
  writeLink({ id: result.id, layout, assumed: layout && isAssumed(result) && "1" });
}

// Text that was meant as a bare id is linked too, so that the link shows the same error.
function linkError(id, layout, encoding) {
  const linked = new URLSearchParams(location.hash.slice(1)).get("id");
  if (id === linked || /^-?\d[\w.,+-]{8,39}$/.test(id)) writeLink({ id, layout, encoding });
  else if (entry.id && !encoding) writeLink({ id: entry.id, layout });
  else dropLink();
}

async function decode() {
  const turn = beginDecoding();
  const id = $("id").value.trim();
  const custom = $("layout").value === "custom";
  const layout = custom ? $("custom").value.trim() : $("layout").value;
  const encoding = $("encoding").selectedIndex > 0 ? $("encoding").value : "";
  if (id.length > TEXT_MAX) {
    return showDecoded(null, "That is too long. Paste one id at a time.", "id");
  }
  if (!id && !custom) return showDecoded(null);

  // With no id yet, 0 stands in, to have the layout checked.
  const query = new URLSearchParams({ id: id || "0" });
  if (layout || custom) query.set("layout", layout);
  if (encoding) query.set("encoding", encoding);
  try {
    const result = await call(`decode?${query}`);
    if (turn !== decodings) return;
    if (result.site_layout && layout && !choiceFor) return chooseLayout("");
    showDecoded(id ? result : null);
    if (id) linkResult(result);
  } catch (error) {
    if (turn !== decodings) return;
    const culprits = { INVALID_ID: "id", INVALID_LAYOUT: custom ? "custom" : "layout" };
    const blank = culprits[error.code] === "custom" && !layout;
    const message = blank ? "Type the layout, like 41,10,12@2020-01-01." : error.message;
    decodeAgain = error.passing;
    showDecoded(null, message + (error.passing ? " Trying again." : ""), culprits[error.code]);
    if (blank) dropLink();
    else if (!error.passing) linkError(id, layout, encoding);
  }
}

function decodeSoon() {
  beginDecoding();
  typingTimer = setTimeout(decode, TYPING_MS);
}

function setChoice(layout, assumed = false) {
  $("layout").value = layout;
  choiceFor = $("id").value.trim();
  choiceAssumed = assumed;
}

function chooseLayout(layout) {
  setChoice(layout);
  decode();
}

// A layout is chosen for one id. Chosen beforehand, it lasts while that id is being typed.
function changeText() {
  const text = $("id").value.trim(), before = entry.text;
  if (text !== before) {
    const typing = text && (text.startsWith(before) || before.startsWith(text));
    if (choiceFor || !typing) {
      setChoice("");
      choiceFor = "";
    }
    entry = { text, id: "" };
    dropLink();
  }
  decodeSoon();
}

function openId(id, layout = "", encoding = "", assumed = false) {
  $("id").value = id;
  entry = { text: id.trim(), id: "" };
  setChoice(layout, assumed);
  if ($("layout").selectedIndex < 0) {
    $("layout").value = "custom";
    $("custom").value = layout;
  }
  $("encoding").value = encoding;
  if ($("encoding").selectedIndex < 0) $("encoding").selectedIndex = 0;
  return decode();
}

function followLink() {
  const link = new URLSearchParams(location.hash.slice(1));
  openId(link.get("id") ?? "", link.get("layout") ?? "", link.get("encoding") ?? "",
         link.has("assumed"));
}

onEnter($("id"), decode);
$("id").oninput = edit(changeText);
$("custom").oninput = edit(() => {
  setChoice("custom");
  decodeSoon();
});
$("layout").onchange = edit(() => chooseLayout($("layout").value));
$("encoding").onchange = edit(decode);
$("copy").onclick = () => shown && copy($("copy"), shown.id);
addEventListener("hashchange", edit(followLink));
addEventListener("resize", fitEntry);
setInterval(() => {
  showAge();
  if (shown && shownInFuture !== isInFuture(shown)) decode();
}, 1000);
