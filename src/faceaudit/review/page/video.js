// A video's scrubber, timeline and playback, and which of its frames count as checked.
import { $, make, percent } from "./dom.js";
import { same, spanOf, toneOf } from "./marks.js";
import { store } from "./store.js";
import { isSettled, view } from "./view.js";

let laidOut, marked, bars = [], stepped = 0, timer;

export const frameAt = (seconds) => Math.max(0, view.timing.times.findLastIndex((time) => time <= seconds + 0.0011));

export function seek(frame, playing = false) {
  Object.assign(view, { wanted: Math.min(view.timing.times.length - 1, Math.max(0, frame)), playing });
  store.onchange();
}

export const togglePlay = () => seek(view.frame + 1 < view.timing.times.length ? view.frame : 0, !view.playing);

// Playback skips no frame, so it runs slower than life where the machine cannot keep up.
view.onsettled = () => {
  clearTimeout(timer);
  if (!view.playing) return;
  const { times } = view.timing, next = view.frame + 1;
  const due = stepped + 1000 * Math.min(1, (times[next] ?? 0) - view.time) - performance.now();
  timer = setTimeout(() => {
    stepped = performance.now();
    if (view.playing && isSettled()) seek(next, next + 1 < times.length && !document.hidden && !!view.size);
  }, due);
};

function spans(has) {
  const { times } = view.timing, found = [];
  times.forEach((time, frame) => {
    if (!has(time, frame)) return;
    if (frame && found.at(-1)?.[1] === times[frame - 1]) found.at(-1)[1] = time;
    else found.push([time, time]);
  });
  return found;
}

// The state of a video whose frames shown so far are checked too.
export function withShown() {
  const { times } = view.timing, { checked, watched: earlier } = view.file.state;
  const watched = spans((time, frame) => checked || view.shown.has(frame) || earlier.some(([first, last]) => first <= time && time <= last));
  const whole = watched[0]?.[0] === times[0] && watched[0][1] === times.at(-1);
  return whole ? { checked: true, watched: [] } : { watched };
}

function bar(className, [first, last]) {
  const end = view.timing.times.at(-1) || 1, element = make("div", { className });
  Object.assign(element.style, { left: percent(Math.min(first, end) / end), width: percent((Math.min(last, end) - first) / end) });
  return element;
}

export function drawVideo() {
  const { file, timing } = view;
  $("video").hidden = $("video-hint").hidden = !file.video;
  if (!timing) {
    laidOut = null;
    return $("timeline").replaceChildren();
  }
  const end = timing.times.at(-1) || 1, wanted = timing.times[view.wanted];
  Object.assign($("scrubber"), { max: end, step: "any", value: wanted });
  if (document.activeElement !== $("time")) $("time").value = wanted.toFixed(3);
  $("frame").textContent = `of ${timing.times.at(-1).toFixed(3)}; frame ${view.frame + 1} of ${timing.times.length}`;
  $("play").ariaPressed = view.playing;
  $("timeline").style.backgroundPositionX = percent(wanted / end);
  $("watched").replaceChildren(
    ...spans((_, frame) => view.shown.has(frame)).map((span) => bar("shown", span)),
    ...(file.state.checked ? [[0, end]] : file.state.watched).map((span) => bar("", span)),
  );
  if (laidOut === file.state && marked === view.chosen) return;
  if (laidOut !== file.state) layOut(end);
  [laidOut, marked] = [file.state, view.chosen];
  for (const element of bars) element.classList.toggle("chosen", same(element.mark, view.chosen));
}

// Each track goes into the first lane that has room for it, and what the audit named goes first.
function layOut(end) {
  const lanes = [];
  bars = view.marks.sort((a, b) => !!b.from - !!a.from || spanOf(a)[0] - spanOf(b)[0]).map((mark) => {
    const [first, last] = spanOf(mark), element = Object.assign(bar(toneOf(mark), [first, last]), { mark });
    const lane = lanes.find(({ until }) => until + end / 200 < first) ?? lanes[lanes.push({ row: make("p") }) - 1];
    lane.until = last;
    lane.row.append(element);
    return element;
  });
  $("timeline").replaceChildren(...lanes.map(({ row }) => row));
}

$("scrubber").oninput = () => view.timing && seek(frameAt(Number($("scrubber").value)));
$("time").onchange = () => {
  const seconds = $("time").value.replace(",", ".").split(":").reduce((sum, part) => 60 * sum + Number(part), 0);
  if (view.timing && Number.isFinite(seconds)) seek(frameAt(seconds));
};
$("timeline").onclick = ({ target, clientX }) => {
  if (!view.timing) return;
  const { left, width } = $("timeline").getBoundingClientRect(), [first, last] = target.mark ? spanOf(target.mark) : [0, Infinity];
  view.chosen = target.mark ?? view.chosen;
  const frame = frameAt(Math.min(last, ((clientX - left) / width) * view.timing.times.at(-1)));
  seek(Math.max(frame, view.timing.times.findIndex((time) => time >= first)));
};
