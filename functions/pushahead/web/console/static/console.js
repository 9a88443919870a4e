// What a script adds to pages that work without one: the viewer's zone, and live updates.
"use strict";

const ZONE_COOKIE = "pushahead_browser_zone";
const $ = (selector) => document.querySelector(selector);
const $$ = (selector) => [...document.querySelectorAll(selector)];

function adoptZone() {
  const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  const isSet = () => document.cookie.split("; ").includes(`${ZONE_COOKIE}=${zone}`);
  $("#zones")?.append(...(Intl.supportedValuesOf?.("timeZone") ?? []).map((name) => new Option(name)));
  if (!zone || isSet()) return;
  document.cookie = `${ZONE_COOKIE}=${zone}; Path=${document.documentElement.dataset.home}; SameSite=Lax${location.protocol === "https:" ? "; Secure" : ""}`;
  // Only a page that was fetched, and whose times follow the browser, names the zone that it used.
  const used = document.body.dataset.zone;
  if (used && used !== zone && isSet()) location.reload();
}

// Changes only what differs, so that focus, typing, an open question and a tap in progress all survive.
function morph(node, fresh) {
  if (node.nodeName !== fresh.nodeName || node.id !== fresh.id) return node.replaceWith(fresh);
  if (node.nodeType !== Node.ELEMENT_NODE) {
    if (node.nodeValue !== fresh.nodeValue) node.nodeValue = fresh.nodeValue;
    return;
  }
  for (const { name } of [...node.attributes]) {
    if (name !== "open" && !fresh.hasAttribute(name)) node.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (node.getAttribute(name) !== value) node.setAttribute(name, value);
  }
  const wanted = [...fresh.childNodes];
  const ids = new Set(wanted.map((child) => child.id));
  [...node.children].filter((child) => child.id && !ids.has(child.id)).forEach((child) => child.remove());
  let old = node.firstChild;
  for (const child of wanted) {
    const twin = child.id && [...node.children].find((it) => it.id === child.id);
    while (twin && old && old !== twin && !old.id) {
      const passed = old;
      old = old.nextSibling;
      passed.remove();
    }
    if (old && (child.id ? old === twin : !old.id)) {
      const next = old.nextSibling;
      morph(old, child);
      old = next;
    } else {
      twin?.remove?.();
      node.insertBefore(child, old);
    }
  }
  while (old) {
    const passed = old;
    old = old.nextSibling;
    passed.remove();
  }
}

async function fetchLike(region, url) {
  const response = await fetch(url, { signal: AbortSignal.timeout(30_000) });
  const fresh = response.ok && new DOMParser().parseFromString(await response.text(), "text/html").getElementById(region.id);
  if (!fresh) throw Object.assign(new Error("No update"), { status: response.status });
  return fresh;
}

// A cheap region asks often. When its version changes, so has something that the rest of the page shows.
async function keepLive() {
  const fetchedAt = new WeakMap();
  const opened = performance.now();
  async function refresh(region) {
    const { version, live } = region.dataset;
    fetchedAt.set(region, performance.now());
    const fresh = await fetchLike(region, live);
    if (region.id === "page") document.title = fresh.ownerDocument.title;
    morph(region, fresh);
    region.querySelectorAll("[data-live]").forEach((inner) => fetchedAt.set(inner, performance.now()));
    if (region.dataset.version !== version) fetchedAt.set($("#page"), -Infinity);
    $("#offline").hidden = true;
  }
  const due = (region) => performance.now() - (fetchedAt.get(region) ?? opened) >= region.dataset.every * 1000;
  while ($("[data-live]")) {
    await new Promise((resolve) => setTimeout(resolve, 250));
    // One at a time, so that an older answer never lands on a newer one. A hidden tab asks for nothing.
    for (const region of $$("[data-live]")) {
      if (document.hidden || !region.dataset.live || !due(region)) continue;
      try {
        await refresh(region);
      } catch (error) {
        $("#offline").hidden = false;
        if (error.status >= 400 && error.status < 500) return;
      }
    }
  }
}

// Otherwise Back and Reload would ask to submit the form again.
function forgetPost() {
  const from = document.body.dataset.postedFrom;
  if (from) history.replaceState(history.state, "", from + location.hash);
}

// Drafts can hold addresses, which the next person at this browser must not see.
function forgetDrafts() {
  Object.keys(sessionStorage).filter((key) => key.startsWith("draft:")).forEach((key) => sessionStorage.removeItem(key));
}

function closeQuestions({ target, key }) {
  if (key && key !== "Escape") return;
  for (const question of $$("details.confirm[open]")) {
    question.open = !key && question.contains(target);
    if (key && question.contains(target)) question.querySelector("summary").focus();
  }
}

// On a phone an open question covers the page, so focus must not move on behind it.
function closeQuestionsLeftBehind({ target, key }) {
  if (key === "Tab") closeQuestions({ target });
}

document.documentElement.classList.add("scripted");
adoptZone();
forgetPost();
keepLive();
$("form[action$='/sign-out']")?.addEventListener("submit", forgetDrafts);
document.addEventListener("click", closeQuestions);
document.addEventListener("keydown", closeQuestions);
document.addEventListener("keyup", closeQuestionsLeftBehind);
document.addEventListener("submit", ({ target }) => target.setAttribute("aria-busy", "true"));
window.addEventListener("pageshow", () => $$("form[aria-busy]").forEach((form) => form.removeAttribute("aria-busy")));
