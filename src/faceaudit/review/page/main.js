// The order of the files, the words around the picture, and the keys.
import { $, counted, make } from "./dom.js";
import { choose, chooseNext, chosen, drawByKey, joinable, judge, nudge, pen, remove, target } from "./editing.js";
import { denial, drawGrid, gridActions, openGrid, weakBoxes } from "./grid.js";
import { covers, isWeak, judged, scoreOf, suggestions, toneOf } from "./marks.js";
import { edit, load, poll, store, undo, update } from "./store.js";
import { drawVideo, frameAt, seek, togglePlay, withShown } from "./video.js";
import { drawView, open, view, zoom } from "./view.js";

const TONES = {
  sure: "covered", weak: "weak, and covered", kept: "kept visible", dismissed: "dismissed",
  named: "bare, says the audit", near: "a near miss, and not covered",
};
const queue = { ids: [], sampling: false, of: "", version: null, greeted: false };
const named = (file) => (file.named.length ? suggestions(file).filter((mark) => mark.from === "named") : []);
const isHeld = ({ state, output, stale }) => !state.confirmed || !(state.marks.length || state.empty) || (!output && !stale);
// Nobody chooses a file's fingerprint, so their order is a random one, and the audit can tell how far it was followed.
const sample = () => [...store.files.values()].filter((file) => file.output).sort((a, b) => (a.version < b.version ? -1 : 1));

function doubt(file) {
  const { marks, checked } = file.state, weak = marks.filter(isWeak).length, matched = marks.some((mark) => mark.keep === "matched");
  return isHeld(file) ? 4e4 : named(file).length ? 3e4 : checked ? -1 : 1e4 * matched + Math.min(weak + file.near.length, 99) + 100 * !!weak;
}

// The order changes only when it is asked to, or the files or the audit's findings change.
function arrange() {
  const files = [...store.files.values()];
  const ordered = queue.sampling ? sample() : files.map((file) => [doubt(file), file]).sort((a, b) => b[0] - a[0]).map((pair) => pair[1]);
  queue.ids = ordered.map((file) => file.id);
}

function show(id) {
  if (!store.files.has(id)) return;
  const place = queue.ids.indexOf(id);
  open(store.files.get(id), queue.ids.slice(place + 1, place + 3).map((next) => store.files.get(next)));
  Object.assign(queue, { version: view.file.version, greeted: false });
  store.onchange();
}

const step = (by) => show(queue.ids[queue.ids.indexOf(view.id) + by]);
const showVersion = (version) => show(store.files.values().find((file) => file.version === version)?.id);

function drawStatus() {
  const { status, unsaved, alarm } = store, stale = store.files.values().reduce((sum, file) => sum + file.stale, 0);
  const [className, textContent] = status?.lost ? ["bad", unsaved.length ? "Not saved" : "Not connected"]
    : unsaved.length ? ["due", "Saving…"]
    : !status ? ["", ""]
    : status.busy ? ["due", "Saved. Updating the release…"]
    : stale ? ["due", `Saved. The release is out of date in ${counted(stale, "file")}`]
    : status.moved ? ["due", "Saved. The release is out of date: files have changed"]
    : ["good", "The release is up to date"];
  if ($("status").textContent !== textContent) Object.assign($("status"), { className, textContent });
  const failure = status?.problem && className === "due" && !status.busy ? `The release was not updated. ${status.problem}` : "";
  $("alarm").textContent = status?.lost ? `${status.lost} No edit can be made. Start it again if need be, and open its new address.` : alarm || failure;
}

function standing(file) {
  const { state, note } = file, bare = named(file).length;
  if (view.problem) return ["bad", isHeld(file) ? "Held back" : "Cannot be shown", view.problem];
  if (!state.confirmed) return ["bad", "Held back", "The file has changed, so drawn boxes may not fit. Correcting or checking it releases it."];
  if (isHeld(file)) return ["bad", "Held back", `${note && file.output === null ? `Why: ${note}. ` : ""}Draw what must be hidden.`];
  if (bare) return ["bad", "Named by the audit", `${counted(bare, "region")} to cover or dismiss.`];
  if (state.checked) return ["good", "Checked", ""];
  if (!file.output) return ["due", "To be released", "at the next update."];
  return ["", state.watched.length ? "Checked in part" : "Not checked", file.stale ? "" : note];
}

function drawProgress() {
  const files = [...store.files.values()], count = (has) => files.filter(has).length.toLocaleString("en");
  const run = sample(), sampled = run.findIndex((file) => !file.state.checked);
  $("progress").textContent = `${count(isHeld)} held back, ${count((file) => named(file).length)} named by the audit. `
    + `${count((file) => file.state.checked)} of ${count(() => true)} checked, ${sampled < 0 ? run.length : sampled} as a random sample.`;
  $("weak").textContent = counted(weakBoxes().length, "weak box", "weak boxes");
}

function drawChosen() {
  const mark = chosen(), score = mark && scoreOf(mark);
  const words = !mark ? "None is chosen. Click one." : `${mark.kind}${score === null ? "" : ` at ${score.toFixed(2)}`}: ${TONES[toneOf(mark)]}.`;
  $("chosen").textContent = joinable() ? "A box drawn now is joined to the chosen track. Esc starts a new one."
    : mark && !target() ? "The chosen track is not in this frame." : words;
  $("dismiss").textContent = denial(mark?.kind ?? "face");
}

let listed, counting;
store.onchange = () => {
  if (listed !== store.files) {
    listed = store.files;
    const contents = listed.values().reduce((all, file) => all + file.id + file.named.length + (queue.sampling && !file.output), "");
    if (contents !== queue.of) arrange();
    queue.of = contents;
  }
  if (!view.file) showVersion(queue.version); // it may have been renamed
  if (!view.file) return queue.ids.length ? show(queue.ids[0]) : drawStatus();
  if (!queue.greeted && (view.timing || !view.file.video)) {
    queue.greeted = true;
    view.chosen = named(view.file)[0] ?? null;
    if (view.chosen && view.timing) view.wanted = frameAt(view.chosen.keys.find((key) => key[5] !== null)?.[0] ?? view.chosen.keys[1][0]);
  }
  const [className, textContent, note] = standing(view.file);
  Object.assign($("standing"), { className, textContent });
  $("note").textContent = note;
  $("name").textContent = $("name").title = view.file.name;
  $("place").textContent = `${queue.ids.indexOf(view.id) + 1} of ${queue.ids.length}`;
  for (const draw of [drawStatus, drawVideo, drawView, drawChosen]) draw();
  for (const button of document.querySelectorAll("body > :not(dialog) [data-key]")) {
    const { can, on } = actions[button.dataset.key];
    Object.assign(button, { disabled: can && !can(), ariaPressed: on?.() ?? null, hidden: button.parentElement === $("banner") && !can() });
  }
  if ($("grid").open) drawGrid();
  counting ??= setTimeout(() => { counting = null; drawProgress(); }, 250);
};

function check() {
  const { file } = view, change = file.video ? withShown() : { checked: true };
  if (change.checked) Object.assign(change, { confirmed: true, empty: !file.state.marks.length });
  edit([[file, change]]);
  if (change.checked) step(1);
}

function coverNamed() {
  const { file } = view;
  edit([[file, { marks: [...file.state.marks, ...named(file).map((mark) => judged(mark, "no"))] }]]);
}

function uncheck() {
  view.shown.clear();
  edit([[view.file, { checked: false, watched: [], empty: false }]]);
}

function toggleOrder() {
  queue.sampling = !queue.sampling && sample().length > 0;
  arrange();
  show(queue.ids.find((id) => !queue.sampling || !store.files.get(id).state.checked) ?? queue.ids[0]);
}

function undoAndShow() {
  const version = undo();
  if (version && version !== view.file.version) showVersion(version);
}

function arrow(across, down) {
  return {
    run({ ctrlKey, metaKey, shiftKey }) {
      const scrubbing = document.activeElement === $("scrubber");
      if (ctrlKey || metaKey || (!target() && down)) $("stage").scrollBy(120 * across, 120 * down);
      else if (target() && !scrubbing) nudge(across, down, shiftKey);
      else if (view.timing) seek(view.wanted + across);
      else step(across);
    },
  };
}

const seen = () => !!view.size, filmed = () => !!view.timing, undecided = () => target() && target().from !== "near";
const skip = (seconds) => ({ can: filmed, run: () => seek(frameAt(view.timing.times[view.wanted] + seconds)) });
const actions = {
  n: { run: () => step(1) },
  p: { run: () => step(-1) },
  r: { run: update },
  z: { run: undoAndShow },
  g: { run: openGrid },
  s: { run: toggleOrder, on: () => queue.sampling },
  f: { run: () => $("find").select() },
  c: { can: seen, run: check },
  u: { can: ({ state } = view.file) => state.checked || state.empty || state.watched.length > 0, run: uncheck },
  e: { can: () => seen() && isHeld(view.file) && !view.file.state.marks.length, run: () => edit([[view.file, { empty: true, confirmed: true }]]) },
  l: { can: () => seen() && named(view.file).length > 0, run: coverNamed },
  b: { can: () => seen() && view.marks.length > 0, run: ({ shiftKey }) => chooseNext(shiftKey ? -1 : 1) },
  d: { can: seen, run: drawByKey },
  a: { can: () => target() && (!covers(target()) || isWeak(target())), run: () => judge("no") },
  x: { can: undecided, run: () => judge("dismissed") },
  k: { can: undecided, run: () => judge("yes") },
  Delete: { can: () => target() && !target().from, run: remove },
  Escape: { run: () => choose(null) },
  "+": { can: seen, run: () => zoom(1.5) },
  "-": { can: seen, run: () => zoom(1 / 1.5) },
  o: { run: () => { view.alone = !view.alone; store.onchange(); }, on: () => view.alone },
  " ": { can: filmed, run: togglePlay, on: () => view.playing },
  t: { can: filmed, run: () => $("time").select() },
  ",": { can: filmed, run: () => seek(view.wanted - 1) },
  ".": { can: filmed, run: () => seek(view.wanted + 1) },
  "<": skip(-1),
  ">": skip(1),
  ArrowLeft: arrow(-1, 0), ArrowRight: arrow(1, 0), ArrowUp: arrow(0, -1), ArrowDown: arrow(0, 1),
};
Object.assign(actions, { Backspace: actions.Delete, "=": actions["+"] });

// Whether the key means anything here.
function act(key, event) {
  const action = $("grid").open ? gridActions[key] && { run: gridActions[key] } : view.file && actions[key];
  if (action && (!action.can || action.can())) action.run(event);
  return !!action;
}

addEventListener("keydown", (event) => {
  const { target: focused } = event, key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  if (focused.matches("input:not([type=range])")) return ["Escape", "Enter"].includes(key) && $("stage").focus();
  const browsers = (event.metaKey || event.ctrlKey !== event.altKey) && key !== "z" && !(key.startsWith("Arrow") && !event.altKey);
  const pressesButton = focused.matches("[data-key]") && [" ", "Enter"].includes(key);
  const deciding = event.repeat && ["c", "x", "k", "Delete", "Backspace", "Enter"].includes(key); // a held key has seen nothing
  if (deciding || (!browsers && !pressesButton && act(key, event))) event.preventDefault();
});
addEventListener("click", (event) => {
  const key = event.target.closest("[data-key]")?.dataset.key;
  if (key) act(key, event);
});
addEventListener("mousedown", (event) => event.target.closest("[data-key]") && event.preventDefault()); // Space stays ours
addEventListener("resize", () => store.onchange());
$("find").oninput = () => {
  const wanted = $("find").value.toLowerCase();
  const having = (has) => store.files.values().find((file) => [file.name, file.output ?? ""].some((name) => has(name.toLowerCase())));
  show((having((name) => name.startsWith(wanted)) ?? having((name) => name.includes(wanted)))?.id);
};

await load().catch(() => {}); // the poll says why
Object.keys(store.kinds).forEach((kind, index) => {
  const button = make("button", { textContent: `${kind} ` }), key = String(index + 1);
  actions[key] = { run: () => { pen.kind = kind; store.onchange(); }, on: () => pen.kind === kind };
  button.dataset.key = key;
  button.append(make("kbd", { textContent: key }));
  $("kinds").append(button);
});
store.onchange();
$("stage").focus();
poll();
