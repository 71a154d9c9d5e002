// What the keys and the pointer do to the boxes on screen. Nothing here acts on what is not on screen.
import { $ } from "./dom.js";
import { bestKey, boxAt, covers, drawn, judged, placed, same, scoreOf, shows } from "./marks.js";
import { edit, store } from "./store.js";
import { frameAt, seek } from "./video.js";
import { middle, pointAt, proper, view } from "./view.js";

export const pen = { kind: "face" };
const reveal = () => document.querySelector("#boxes .chosen")?.scrollIntoView({ block: "nearest", inline: "nearest" });
export const chosen = () => view.marks.find((mark) => same(mark, view.chosen));
export const target = () => (view.size && chosen() && shows(chosen(), view.time) ? chosen() : null);

// A file that is left with no box is released only on somebody's word.
function swap(old, mark) {
  const { file } = view, marks = [...file.state.marks.filter((one) => !same(one, old)), ...(mark ? [mark] : [])];
  view.chosen = mark;
  edit([[file, { marks, confirmed: true, empty: !marks.length && file.state.checked }]]);
}

export function choose(mark) {
  view.chosen = mark ?? null;
  if (mark && view.timing && !shows(mark, view.time)) seek(frameAt(bestKey(mark)[0]));
  store.onchange();
  reveal();
}

export function chooseNext(by) {
  const marks = view.marks, place = marks.findIndex((mark) => same(mark, view.chosen));
  choose(marks.at((place < 0 ? Math.min(by, 0) : place + by) % marks.length));
}

export function judge(keep) {
  swap(target(), judged(target(), keep));
  const next = view.marks.find((mark) => mark.from === "named");
  if (next) choose(next);
}

export const remove = () => swap(target(), null);

// The chosen track, if a box that is drawn now would be joined to it.
export function joinable() {
  const mark = view.timing && chosen();
  if (!mark || !covers(mark) || mark.kind !== pen.kind) return null;
  const lone = mark.keys.length === 1 && mark.keys[0][0] !== view.time && scoreOf(mark) === null;
  return lone || !shows(mark, view.time) ? mark : null;
}

function draw(box) {
  const track = joinable();
  swap(track, track ? placed(track, view.time, box, true) : drawn(pen.kind, view.time, box));
}

export function drawByKey() {
  const [x, y] = pointAt(middle()), half = Math.min(...view.size) / 16 / view.zoom;
  draw(proper(joinable() ? boxAt(joinable(), view.time) : [x - half, y - half, x + half, y + half]));
}

export function nudge(across, down, sizes) {
  const by = Math.max(1, Math.round(Math.min(...view.size) / 100 / view.zoom));
  const box = boxAt(target(), view.time).map((x, i) => x + by * (i % 2 ? down : across) * (i > 1 || !sizes));
  swap(target(), placed(target(), view.time, proper(box)));
  reveal();
}

$("sheet").onpointerdown = (down) => {
  if (down.button || !view.size) return;
  if (view.playing) seek(view.frame);
  const { id, time } = view, { mark } = down.target, corner = down.target.getBoundingClientRect();
  // Only the chosen box is dragged, so that a new one can be drawn inside another.
  const start = pointAt([down.clientX, down.clientY]), box = mark && same(mark, view.chosen) ? boxAt(mark, time) : null;
  const sizes = !box || (down.clientX > corner.right - 4 && down.clientY > corner.bottom - 4);
  const isStill = () => view.id === id && view.time === time && view.size;
  $("sheet").setPointerCapture(down.pointerId);
  $("sheet").onpointermove = ({ clientX, clientY }) => {
    if (!isStill() || (!view.draft && Math.hypot(clientX - down.clientX, clientY - down.clientY) < 4)) return;
    const point = pointAt([clientX, clientY]);
    const next = sizes ? [...(box ?? start).slice(0, 2), ...point] : box.map((x, i) => x + point[i % 2] - start[i % 2]);
    view.draft = { box: proper(next), replaces: box && mark };
    store.onchange();
  };
  $("sheet").onlostpointercapture = () => {
    const { draft } = view;
    view.draft = $("sheet").onpointermove = null;
    if (!isStill()) store.onchange();
    else if (!draft) choose(mark);
    else if (box) swap(mark, placed(mark, time, draft.box));
    else draw(draft.box);
  };
};
