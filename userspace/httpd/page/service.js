// SPDX-License-Identifier: MIT
// Talks to the service, and shows its state. This part comes last, and starts the page.
/* global $, number, element, say, moveFocusOut, relative */
/* global decode, decodeAgain, followLink, makeType, outage, showMaking */

const POLL_MS = 2000;
const PATIENCE_MS = 20000;
const STATUS_PATIENCE_MS = 8000;

const UNREACHABLE_REMEDY = "check that snowflake-httpd is running, as with 'systemctl status " +
  "snowflake-httpd' or 'kubectl get pods', and that the network and any proxy reach it";

const sentence = (text) => text ? `${text[0].toUpperCase()}${text.slice(1)}.` : "";

// Requests are numbered as they start. The header shows the newest that has told of the service.
let requests = 0;
let headerRequest = 0;
// The generator's clock minus the browser's. Ages go by the clock that made the ids.
let clockOffsetMs = 0;
let device = null;

const now = () => Date.now() + clockOffsetMs;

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

setInterval(showGenerator, 1000);
poll();
