// One file, or one frame of it: the original with its boxes, beside what the release has.
import { $, boxElement } from "./dom.js";
import { area, boxAt, same, shows, suggestions, toneOf } from "./marks.js";
import { ask, store } from "./store.js";

export const view = {
  id: null, chosen: null, draft: null, zoom: 1, alone: false,
  size: null, // once the original is on screen
  timing: null, frame: 0, wanted: 0, playing: false, shown: new Set(), // of a video; `shown` are its frames so far
  problem: "", resultProblem: "",
  get file() { return store.files.get(this.id); },
  get time() { return this.timing?.times[this.frame] ?? null; },
  get marks() { return [...suggestions(this.file), ...this.file.state.marks]; },
};
const pictures = new Map(), KEPT = 10, onScreen = {};
let loading = false, upcoming = [];

function address(file, side, query = {}) {
  const made = side === "result" ? { made: file.made } : {};
  return `files/${file.id}/view?${new URLSearchParams({ side, ...made, ...query })}`;
}

// Nothing may be cached by the browser, so the last few are held here.
function picture(path) {
  const load = async () => {
    const response = await ask(path);
    return { size: response.headers.get("X-Size").split(" ").map(Number), bitmap: await createImageBitmap(await response.blob()) };
  };
  const own = pictures.get(path) ?? load().catch((error) => { pictures.delete(path); return { problem: error.message }; });
  pictures.delete(path);
  pictures.set(path, own);
  if (pictures.size > KEPT) pictures.delete(pictures.keys().next().value);
  return own;
}

export function open(file, next) {
  Object.assign(view, { id: file.id, chosen: null, zoom: 1, size: null, timing: null, frame: 0, wanted: 0, playing: false, shown: new Set(), problem: "" });
  onScreen.original = onScreen.result = null;
  $("result").hidden = true;
  upcoming = next.filter((one) => !one.video);
}

function wantedAddress(side) {
  const query = view.timing ? { seconds: view.timing.times[side === "result" ? view.frame : view.wanted], playing: view.playing } : {};
  return address(view.file, side, view.zoom > 1 && !view.file.video ? { whole: true } : query);
}

function paint(side, { bitmap }) {
  const canvas = Object.assign($(side), { hidden: !bitmap });
  if (bitmap) Object.assign(canvas, { width: bitmap.width, height: bitmap.height }).getContext("2d").drawImage(bitmap, 0, 0);
}

// Fetch whatever is wanted and not on screen, the original first. A scrubber's frames in between are skipped.
async function catchUp() {
  if (loading) return;
  $("panes").ariaBusy = loading = true;
  while (view.file) {
    const { id, file, wanted } = view;
    if (file.video && !view.timing && !view.problem) {
      const timing = await ask(`files/${id}/timing`).then((response) => response.json(), (error) => ({ problem: error.message }));
      if (view.id === id) Object.assign(view, timing.problem ? timing : { timing });
    } else if (onScreen.original !== wantedAddress("original")) {
      const path = wantedAddress("original"), got = await picture(path);
      if (view.id !== id) continue;
      onScreen.original = path;
      paint("original", got);
      Object.assign(view, { size: got.size ?? null, problem: got.problem ?? "", frame: wanted });
      if (got.size && !document.hidden) view.shown.add(wanted);
    } else if (onScreen.result !== wantedAddress("result")) {
      const path = wantedAddress("result"), got = file.output ? await picture(path) : {};
      if (view.id !== id) continue;
      onScreen.result = path;
      view.resultProblem = got.problem ?? "";
      paint("result", got);
    } else break;
    store.onchange();
  }
  $("panes").ariaBusy = loading = false;
  for (const one of upcoming.splice(0)) for (const side of one.output ? ["original", "result"] : ["original"]) picture(address(one, side));
  view.onsettled?.();
}

export const isSettled = () => !loading;

export function drawView() {
  const { file, size } = view;
  if (onScreen.original !== wantedAddress("original") || onScreen.result !== wantedAddress("result")) catchUp();
  const behind = onScreen.result !== wantedAddress("result");
  $("beside").hidden = view.alone || !file.output;
  $("caption").textContent = view.resultProblem || (file.stale ? "In the release, before your edits" : "In the release");
  $("caption").className = file.stale ? "due" : "";
  $("result").style.opacity = behind && !view.playing ? 0.4 : 1;
  for (const sheet of document.querySelectorAll(".stage .sheet")) {
    sheet.style.visibility = size ? "" : "hidden";
    if (!size) continue;
    const [width, height] = [size[0] * (view.timing?.aspect ?? 1), size[1]];
    const scale = view.zoom * Math.min(($("stage").clientWidth - 1) / width, ($("stage").clientHeight - 1) / height);
    Object.assign(sheet.style, { width: `${width * scale}px`, height: `${height * scale}px` });
  }
  const marks = size ? view.marks.filter((mark) => shows(mark, view.time) && !(view.draft && same(mark, view.draft.replaces))) : [];
  const boxes = marks.map((mark) => [mark, boxAt(mark, view.time)]).sort((a, b) => area(b[1]) - area(a[1])); // small ones on top
  $("boxes").replaceChildren(
    ...boxes.map(([mark, box]) => Object.assign(boxElement(`${toneOf(mark)}${same(mark, view.chosen) ? " chosen" : ""}`, box, size), { mark })),
    ...(view.draft && size ? [boxElement("sure chosen", view.draft.box, size)] : []),
  );
}

export function pointAt([x, y]) {
  const sheet = $("sheet").getBoundingClientRect();
  return [((x - sheet.left) / sheet.width) * view.size[0], ((y - sheet.top) / sheet.height) * view.size[1]];
}

export function middle() {
  const stage = $("stage").getBoundingClientRect();
  return [stage.left + stage.width / 2, stage.top + stage.height / 2];
}

// In whole pixels, at least three wide, and partly in the picture.
export function proper([ax, ay, bx, by]) {
  const span = (a, b, length) => {
    const low = Math.min(a, b, length - 3);
    return [low, Math.max(a, b, low + 3, 3)].map(Math.round);
  };
  const [[x1, x2], [y1, y2]] = [span(ax, bx, view.size[0]), span(ay, by, view.size[1])];
  return [x1, y1, x2, y2];
}

export function zoom(times, around = middle()) {
  const before = pointAt(around);
  view.zoom = Math.min(40, Math.max(1, view.zoom * times));
  store.onchange();
  const after = pointAt(around), { offsetWidth, offsetHeight } = $("sheet");
  $("stage").scrollBy(((before[0] - after[0]) * offsetWidth) / view.size[0], ((before[1] - after[1]) * offsetHeight) / view.size[1]);
}

$("stage").onscroll = () => $("result-stage").scrollTo($("stage").scrollLeft, $("stage").scrollTop);
$("stage").addEventListener("wheel", (event) => {
  if (!event.ctrlKey || !view.size) return;
  event.preventDefault();
  zoom(Math.exp(-event.deltaY / 300), [event.clientX, event.clientY]);
}, { passive: false });
