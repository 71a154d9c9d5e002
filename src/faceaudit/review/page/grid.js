// Weak boxes, many at a time. A box is uncovered only if it was on screen and marked.
import { $, boxElement, counted, make } from "./dom.js";
import { area, bestKey, isWeak, judged, same, scoreOf } from "./marks.js";
import { edit, store, undo } from "./store.js";

const COLUMNS = 10, PAGE = 40, CONTEXT = 2.2;
const tiles = () => [...$("tiles").children];
const isLoaded = (tile) => tile.querySelector("img").naturalWidth > 0;
const isMarked = (tile) => tile.ariaPressed === "true";
export const denial = (kind) => (store.kinds[kind] === kind ? `Not ${kind}` : `Not a ${kind}`);
let listed = "";

export function weakBoxes() {
  const open = store.files.values().filter(({ output, state }) => output && state.confirmed && !state.checked);
  return open.flatMap((file) => file.state.marks.filter(isWeak).map((mark) => ({ file, mark }))).toArray();
}

function setMarked(tile, marked) {
  tile.ariaPressed = marked && isLoaded(tile);
  tile.lastChild.textContent = isMarked(tile) ? denial(tile.mark.kind) : `${tile.mark.kind}? ${scoreOf(tile.mark).toFixed(2)}`;
}

function tileOf({ file, mark }) {
  const [seconds, x1, y1, x2, y2] = bestKey(mark), side = CONTEXT * Math.max(x2 - x1, y2 - y1, 16);
  const [left, top] = [(x1 + x2 - side) / 2, (y1 + y2 - side) / 2];
  const src = `files/${file.id}/tile?${new URLSearchParams({ seconds: seconds ?? 0, x1: left, y1: top, side })}`;
  const sheet = make("div", { className: "sheet" }), tile = make("button", { title: file.name, fileId: file.id, mark });
  sheet.append(make("img", { src, alt: file.name }), boxElement("weak", [x1 - left, y1 - top, x2 - left, y2 - top], [side, side]));
  tile.append(sheet, make("span"));
  tile.onclick = () => { setMarked(tile, !isMarked(tile)); tile.focus(); };
  setMarked(tile, false);
  return tile;
}

export function drawGrid() {
  const weak = weakBoxes(), size = ({ mark }) => area(bestKey(mark).slice(1));
  const page = weak.sort((a, b) => size(b) - size(a)).slice(0, PAGE);
  $("grid-title").textContent = weak.length ? `${counted(weak.length, "weak box", "weak boxes")}, the largest first` : "No weak box is left";
  const now = JSON.stringify(page.map(({ file, mark }) => [file.id, mark.kind, bestKey(mark)]));
  if (now === listed) return;
  listed = now;
  $("tiles").replaceChildren(...page.map(tileOf));
  tiles()[0]?.focus();
}

export function openGrid() {
  listed = "";
  $("grid").showModal();
  drawGrid();
}

function save() {
  const byFile = Map.groupBy(tiles().filter(isLoaded), (tile) => store.files.get(tile.fileId));
  const changes = [...byFile].map(([file, own]) => [file, {
    marks: file.state.marks.map((mark) => {
      const tile = own.find((one) => same(one.mark, mark));
      return tile ? judged(mark, isMarked(tile) ? "dismissed" : "no") : mark;
    }),
  }]);
  if (changes.length) edit(changes);
}

const go = (by) => () => tiles()[tiles().indexOf(document.activeElement) + by]?.focus();

export const gridActions = {
  a() {
    const all = tiles().filter(isLoaded).every(isMarked);
    for (const tile of tiles()) setMarked(tile, !all);
  },
  Enter: save,
  z: undo,
  Escape: () => $("grid").close(),
  ArrowLeft: go(-1), ArrowRight: go(1), ArrowUp: go(-COLUMNS), ArrowDown: go(COLUMNS),
};
