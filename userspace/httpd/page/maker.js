// SPDX-License-Identifier: MIT
// Asks the service for ids, and lists them.
/* global $, number, element, say, moveFocusOut, reveal, markInvalid, copy, onEnter */
/* global call, refresh, edit, openId, userEdits */
/* exported outage */

const COUNT_MAX = 10000;

let made = [];
let madeIsBatch = false;
let makeType = "snowflake";
// The requests for ids that overlap in time: how many are on their way, and what came of the rest.
let round = { pending: 0 };
let turns = 0;
// The last failure to make ids, if it will pass by itself.
let outage = null;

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

for (const button of document.querySelectorAll("[data-type]")) {
  button.onclick = () => make(button.dataset.type);
}
onEnter($("token"), () => make(makeType));
onEnter($("count"), () => make(makeType));
$("recent").onclick = edit(openEntry);
$("recent").onkeydown = moveInList;
$("copy-all").onclick = () => copy($("copy-all"), made.join("\n"));
