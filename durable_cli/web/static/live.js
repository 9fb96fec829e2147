// Keeps a page current: fetches it again, and changes only what differs. Nodes that stay are never replaced,
// so the focus, a selection, a scroll position and what was typed all stay too.

const main = document.getElementById("main");
const offline = document.getElementById("offline");
let timer;
let latest = 0;

export async function refresh() {
  clearTimeout(timer);
  if (!Number(main.dataset.refresh) || document.hidden) return;
  const mine = ++latest;
  const began = performance.now();
  const outcome = await fetchPage();
  if (mine !== latest) return; // an action has asked again, and this answer may be from before it
  offline.hidden = !outcome.problem;
  offline.textContent = outcome.problem ?? "";
  if (outcome.page) {
    document.title = outcome.page.title;
    update(main, outcome.page.getElementById("main"));
  }
  // A page that is slow to make is asked for less often.
  schedule(5 * (performance.now() - began));
}

function schedule(least = 0) {
  timer = setTimeout(refresh, Math.max(1000 * main.dataset.refresh, Math.min(least, 30_000)));
}

async function fetchPage() {
  try {
    const response = await fetch(location.href, { signal: AbortSignal.timeout(30_000) });
    if (response.ok) return { page: new DOMParser().parseFromString(await response.text(), "text/html") };
    const reasons = { 401: "You are signed out. Reload to sign in.", 404: "This no longer exists." };
    return { problem: reasons[response.status] ?? `Not up to date: the server answers ${response.status}.` };
  } catch {
    return { problem: "Not up to date: the server cannot be reached. Trying again…" };
  }
}

function update(node, fresh) {
  if (node.nodeType !== Node.ELEMENT_NODE) {
    if (node.nodeValue !== fresh.nodeValue) node.nodeValue = fresh.nodeValue;
  } else if (!node.matches("[data-keep], dialog[open]") && !node.isEqualNode(fresh)) {
    updateAttributes(node, fresh);
    updateChildren(node, fresh);
  }
}

function updateAttributes(element, fresh) {
  for (const name of new Set([...element.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || name === "aria-busy" || value === element.getAttribute(name)) continue;
    if (value === null) element.removeAttribute(name);
    else element.setAttribute(name, value);
  }
}

function updateChildren(parent, fresh) {
  const [old, wanted] = [keyed(parent), keyed(fresh)];
  for (const [key, child] of old) if (!wanted.has(key)) child.remove();
  let next = parent.firstChild;
  for (const [key, child] of wanted) {
    const kept = old.get(key);
    if (kept) update(kept, child);
    // A node that is moved loses its focus and scroll position. So it stays, and what is in its way moves later.
    if (kept && next && (kept === next || next.compareDocumentPosition(kept) & Node.DOCUMENT_POSITION_FOLLOWING)) {
      next = kept.nextSibling;
    } else {
      parent.insertBefore(kept ?? child, next);
    }
  }
}

// Children are paired by id. Those without one go by their kind and their order after the last that has one.
function keyed(parent) {
  const children = new Map();
  let anchor = "";
  let counts = {};
  for (const child of parent.childNodes) {
    const id = child.getAttribute?.("id");
    if (id) [anchor, counts] = [id, {}];
    const kind = child.nodeName;
    counts[kind] = (counts[kind] ?? 0) + 1;
    children.set(id ? `${kind} ${id}` : `${kind} ${counts[kind]} after ${anchor}`, child);
  }
  return children;
}

document.addEventListener("visibilitychange", refresh);
schedule();
