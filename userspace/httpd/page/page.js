// SPDX-License-Identifier: MIT
// Ids stay strings throughout: a JavaScript number holds only 53 bits.
// No control is ever disabled, because a disabled one drops the keyboard's focus.

const POLL_MS = 2000;
const PATIENCE_MS = 20000;
const STATUS_PATIENCE_MS = 8000;
const TYPING_MS = 150;
const FUTURE_MS = 60000;
const COUNT_MAX = 10000;
const TEXT_MAX = 2000;

const UNREACHABLE_REMEDY = "check that snowflake-httpd is running, as with 'systemctl status " +
  "snowflake-httpd' or 'kubectl get pods', and that the network and any proxy reach it";

const $ = (id) => document.getElementById(id);
const sentence = (text) => text ? `${text[0].toUpperCase()}${text.slice(1)}.` : "";
const number = (value) => value.toLocaleString("en");
const holds = (field, bit) => bit >= field.shift && bit < field.shift + field.bits;
const readable = (time) => time.replace("T", " ").replace("Z", " UTC");

// Requests are numbered as they start. The header shows the newest that has told of the service.
let requests = 0;
let headerRequest = 0;
// The answer to a decoding counts only while no later one has begun.
let decodings = 0;
// The generator's clock minus the browser's. Ages go by the clock that made the ids.
let clockOffsetMs = 0;
let device = null;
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
let made = [];
let madeIsBatch = false;
let makeType = "snowflake";
// The requests for ids that overlap in time: how many are on their way, and what came of the rest.
let round = { pending: 0 };
let turns = 0;
// The last failure to make ids, if it will pass by itself.
let outage = null;

const now = () => Date.now() + clockOffsetMs;

// For what the user does to the decoder.
const edit = (action) => (event) => {
  userEdits++;
  action(event);
};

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

function tellHeader(request, show) {
  if (request < headerRequest) return;
  headerRequest = request;
  show();
}

const showUnreachable = (cause) => showState("unreachable", cause, { remedy: UNREACHABLE_REMEDY });

// An error is "passing" if the same request may succeed later.
async function call(path, options, patienceMs = PATIENCE_MS) {
  const request = ++requests;
  let response, body;
  try {
    response = await fetch(path, { ...options, signal: AbortSignal.timeout(patienceMs) });
    body = await response.json();
  } catch {
    const message = !response ? "The service does not answer."
                  : response.ok ? "The service's answer was cut off or damaged on its way."
                  : `The service answered ${response.status}.`;
    if (!response?.ok) tellHeader(request, () => showUnreachable(message));
    throw Object.assign(new Error(message), { passing: true });
  }
  if (response.ok) return body;
  const code = body?.error?.code;
  const retry = response.headers.get("Retry-After");
  const message = sentence(body?.error?.message ?? `the service answered ${response.status}`);
  throw Object.assign(new Error(message), {
    code,
    passing: !code || response.status >= 429,
    retryMs: 1000 * Number(retry) || 0,
  });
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

// The generator's state

function showGenerator() {
  $("generator-section").hidden = !device;
  if (!device) return;
  let term = device.grant ? "no end" : "none";
  if (device.grant?.ends) {
    const left = Date.parse(device.grant.ends) - now();
    term = `${left > 0 ? "ends" : "ended"} ${relative(left)}`;
  }
  const refusals = Object.entries(device.refusals).filter(([, count]) => count)
    .map(([state, count]) => `${number(count)} ${state.replaceAll("_", " ")}`);
  const facts = Object.entries({
    "Grant": term,
    "Layout": device.layout,
    "Time field ends": device.time_field_ends.split("T")[0],
    "Ids issued": number(device.ids_issued),
    "Refusals": refusals.join("\n") || "0",
    "Clock rollbacks": number(device.clock_rollbacks),
    "Sequence overflows": number(device.sequence_overflows),
  });
  if (!$("generator").children.length) {
    $("generator").append(...facts.map(([name]) =>
      element("div", {}, element("dt", {}, name), element("dd"))));
  }
  $("generator").querySelectorAll("dd").forEach((node, i) => say(node, facts[i][1]));
}

function showState(state, cause, status = {}) {
  device = status.device ?? null;
  if (device) clockOffsetMs = Date.parse(device.now) - Date.now();
  const grant = device?.grant;
  say($("state"), state + (grant ? ` · dc ${grant.dc} · worker ${grant.worker}` : ""));
  $("state").className = cause ? "bad" : "good";
  say($("cause"), cause);
  say($("problem"), status.problem === status.cause ? "" : sentence(status.problem));
  say($("remedy"), status.remedy ? `Remedy: ${status.remedy}.` : "");
  $("trouble").hidden = !cause;
  showGenerator();
}

function showStatus(status) {
  showState(status.state.replaceAll("_", " "),
            status.cause ? `No Snowflake ids: ${status.cause}.` : "", status);
  say($("warnings"), status.warnings.map(({ problem, remedy }) =>
    `${sentence(problem)} Remedy: ${remedy}.`).join("\n"));
  if (!status.token_required) moveFocusOut($("token-row"), $("make-snowflake"));
  $("token-row").hidden = !status.token_required;
  $("layout").options[0].text = status.device ? "this host's" : "default";

  if (!$("encoding").options.length) {
    $("layout").options[0].after(...status.decoder.layouts.map((name) => new Option(name)));
    $("encoding").append(...status.decoder.encodings.map((name) => new Option(name)));
    if (location.hash && !$("id").value) followLink();
  }
}

async function refresh() {
  const request = requests + 1, earlier = outage;
  try {
    const status = await call("status", {}, STATUS_PATIENCE_MS);
    tellHeader(request, () => {
      showStatus(status);
      if (outage && outage === earlier && Date.now() >= outage.until &&
          (status.state === "ready" || makeType !== "snowflake")) {
        showMaking("Ready again. The ids that did not arrive can be asked for again.");
      }
    });
  } catch (error) {
    tellHeader(request, () => showUnreachable(error.message));
  }
}

async function poll() {
  if (!document.hidden || !$("encoding").options.length) {
    if (decodeAgain) decode();
    await refresh();
  }
  setTimeout(poll, POLL_MS);
}

// Decoding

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

// Making ids

function showMaking(progress, problem = "", culprit = "") {
  outage = null;
  say($("make-status"), progress);
  say($("make-error"), problem);
  markInvalid(["token", "count"], culprit);
  if (culprit === "token") $("token-row").hidden = false;
  if (culprit) $(culprit).focus();
}

// Single ids add up. A batch stands alone, so that copying the list gives exactly that batch,
// unless other requests overlapped it: then nobody has had the time to copy theirs.
function remember(ids, overlapped) {
  const batch = ids.length > 1;
  const entries = ids.map((id) => element("li", {}, element("button", { tabIndex: -1 }, id)));
  if ((batch || madeIsBatch) && !overlapped) {
    moveFocusOut($("recent"), $("copy-all"));
    $("recent").replaceChildren();
    made = [];
  }
  made = [...ids, ...made];
  madeIsBatch = batch;
  $("recent").prepend(...entries);
  $("recent").scrollTop = 0;
  setTabStop(entries[0].firstChild);
  say($("made-count"), made.length === 1 ? "1 id" : `${number(made.length)} ids`);
  $("recent-section").hidden = false;
}

// The list is one stop for Tab, however long it is; the arrow keys move inside it.
function setTabStop(button) {
  $("recent").querySelector("[tabindex='0']")?.setAttribute("tabindex", -1);
  button.tabIndex = 0;
}

function moveInList(event) {
  const item = event.target.closest("li");
  const next = /^Arrow(Down|Right)$/.test(event.key) ? item?.nextElementSibling
             : /^Arrow(Up|Left)$/.test(event.key) && item?.previousElementSibling;
  if (!next) return;
  event.preventDefault();
  setTabStop(next.firstChild);
  next.firstChild.focus();
}

async function openEntry({ target }) {
  if (!target.matches("button")) return;
  await openId(target.textContent);
  reveal([$("answer"), $("id")], $("copy"));
}

function showMade(ids) {
  if (!round.failed) showMaking(round.pending ? "Making…" : "");
  $("flake").style.rotate = `${++turns * 60}deg`;
  remember(ids, round.answered);
  round.answered = true;
}

function showNotMade(error, token) {
  round.failed = true;
  if (error.code === "UNAUTHORIZED") {
    showMaking("", token ? "That token is not valid." : "Enter a token to make ids.", "token");
    return;
  }
  const waitMs = error.code === "RATE_LIMITED" ? error.retryMs : 0;
  showMaking("", error.message + (waitMs ? ` Try again in ${waitMs / 1000} s.` : ""));
  if (error.passing) outage = { until: Date.now() + waitMs };
}

async function make(type) {
  const token = $("token").value.trim();
  const count = Number($("count").value.trim().replace(/[, ](?=\d{3}$)/, ""));
  makeType = type;
  if (/[^!-~]/.test(token)) {
    return showMaking("", "A token has no spaces or accented letters.", "token");
  }
  if (!/^[\d, ]+$/.test($("count").value) || !(count >= 1 && count <= COUNT_MAX)) {
    return showMaking("", `Ask for 1 to ${number(COUNT_MAX)} ids.`, "count");
  }

  const edits = userEdits;
  if (!round.pending++) round = { pending: 1, answered: false, failed: false };
  showMaking("Making…");
  try {
    const { ids } = await call("internal/ids", {
      method: "POST",
      headers: { "Content-Type": "application/json",
                 ...(token && { Authorization: `Bearer ${token}` }) },
      body: JSON.stringify({ type, count, format: "string" }),
    }).finally(() => round.pending--);
    showMade(ids);
    if (edits === userEdits) await openId(ids[0]);
    if (edits === userEdits && count > 1) reveal([$("recent-section")], $("copy-all"));
  } catch (error) {
    showNotMade(error, token);
  }
  refresh();
}

// Events

function onEnter(node, action) {
  node.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.isComposing) return;
    event.preventDefault();
    action();
  });
}

for (const button of document.querySelectorAll("[data-type]")) {
  button.onclick = () => make(button.dataset.type);
}
onEnter($("token"), () => make(makeType));
onEnter($("count"), () => make(makeType));
onEnter($("id"), decode);
$("id").oninput = edit(changeText);
$("custom").oninput = edit(() => {
  setChoice("custom");
  decodeSoon();
});
$("layout").onchange = edit(() => chooseLayout($("layout").value));
$("encoding").onchange = edit(decode);
$("recent").onclick = edit(openEntry);
$("recent").onkeydown = moveInList;
$("copy").onclick = () => shown && copy($("copy"), shown.id);
$("copy-all").onclick = () => copy($("copy-all"), made.join("\n"));
addEventListener("hashchange", edit(followLink));
addEventListener("resize", fitEntry);
setInterval(() => {
  showAge();
  showGenerator();
  if (shown && shownInFuture !== isInFuture(shown)) decode();
}, 1000);
poll();
