// The release as the server has it. An edit shows at once, and is sent as the difference that it makes.

export const store = { files: new Map(), kinds: {}, revision: 0, status: null, unsaved: [], alarm: "", onchange() {} };
const undos = JSON.parse(sessionStorage.getItem(location.pathname) ?? "[]"); // so that they outlast a reload
const POLL = 2000, BUSY_POLL = 300, MOST_UNDOS = 200;
let sending = false, timer;

export async function ask(path, options) {
  const response = await fetch(path, options).catch(() => { throw new Error("`faceaudit review` does not answer."); });
  if (!response.ok) throw Object.assign(new Error(await response.text()), { refused: true });
  return response;
}

export async function load() {
  const { files, kinds, revision } = await (await ask("files")).json();
  if (store.unsaved.length || revision < store.revision) return;
  Object.assign(store, { files: new Map(files.map((file) => [file.id, file])), kinds, revision });
}

export async function poll(path = "status", options = {}) {
  const start = performance.now();
  try {
    const status = await (await ask(path, options)).json();
    if (status.revision > store.revision && !store.unsaved.length) await load();
    if (!(status.revision < store.status?.revision)) store.status = status;
  } catch (error) {
    store.status = { lost: error.message };
  }
  clearTimeout(timer);
  timer = setTimeout(poll, Math.max(store.status.busy ? BUSY_POLL : POLL, Math.min(POLL, 10 * (performance.now() - start))));
  store.onchange();
  send();
}

export async function update() {
  while (sending) await new Promise((resume) => setTimeout(resume, 20));
  await poll("update", { method: "POST" });
}

// `changes` pairs files with the parts of their states that change. Together they are one step to undo.
export function edit(changes) {
  if (store.status?.lost) return; // it could not be saved
  const edits = changes.map(([file, change]) => {
    const before = file.state, after = { ...before, ...change };
    const only = (own, other) => ({ ...own, marks: [...new Set(own.marks).difference(new Set(other.marks))] });
    Object.assign(file, { state: after });
    return { version: file.version, before: only(before, after), after: only(after, before) };
  });
  undos.push(edits);
  queue(edits);
}

// The fingerprint of a file that it changed.
export function undo() {
  const edits = undos.pop();
  if (edits) queue(edits.map(({ version, before, after }) => ({ version, before: after, after: before })));
  return edits?.[0].version;
}

function queue(edits) {
  store.unsaved.push(edits);
  store.alarm = "";
  send();
  store.onchange();
  try {
    sessionStorage.setItem(location.pathname, JSON.stringify(undos.slice(-MOST_UNDOS)));
  } catch {
    sessionStorage.clear(); // it is full, and an older list would undo the wrong edit
  }
}

async function send() {
  if (sending || !store.unsaved.length) return;
  sending = true;
  const saved = [];
  try {
    while (store.unsaved.length) {
      // Waiting edits of one file go together, so that holding an arrow key does not rewrite the table for each step.
      const other = store.unsaved.findIndex((edits) => edits.some((one) => one.version !== store.unsaved[0][0].version));
      const steps = other < 0 ? store.unsaved.length : Math.max(1, other);
      try {
        const body = JSON.stringify({ edits: store.unsaved.slice(0, steps).flat() });
        const { files, revision } = await (await ask("edit", { method: "POST", body })).json();
        saved.push(...files);
        if (revision === store.revision + 1) store.revision = revision; // or else the next poll loads what others did
      } catch (error) {
        if (!error.refused) throw error;
        Object.assign(store, { alarm: `Not saved. ${error.message}`, revision: 0 });
      }
      store.unsaved.splice(0, steps);
    }
    for (const file of saved) store.files.set(file.id, file);
    if (!store.revision) poll();
  } catch (error) {
    store.status = { lost: error.message }; // they are sent again after the next poll
  }
  sending = false;
  store.onchange();
}

addEventListener("beforeunload", (event) => store.unsaved.length && event.preventDefault());
addEventListener("pagehide", () => fetch("update", { method: "POST", keepalive: true }));
