// A mark is a picture's box or a video's track: {kind, keep, person, keys}. It is never changed, only replaced.
// A key is [seconds, x1, y1, x2, y2, score], with no seconds in a picture and no score if somebody drew it.
// What the audit or the detector only suggests also has `from`.

const MOMENT = 0.35, TOLERANCE = 0.0011; // seconds; `redact` covers a lone key for a moment on both sides

const identity = ({ kind, keep, person, keys, from }) => JSON.stringify([kind, keep, person, keys, from]);
export const same = (a, b) => a === b || (!!a && !!b && a.keys[0].every((x, i) => x === b.keys[0][i]) && identity(a) === identity(b));
export const covers = (mark) => !mark.from && ["", "no"].includes(mark.keep);
export const bestKey = ({ keys }) => keys.reduce((best, key) => ((key[5] ?? 0) > (best[5] ?? 0) ? key : best));
export const scoreOf = (mark) => bestKey(mark)[5];
export const isWeak = (mark) => !mark.from && !mark.keep && (scoreOf(mark) ?? 1) < 0.5;
export const toneOf = (mark) => mark.from ?? (isWeak(mark) ? "weak" : covers(mark) ? "sure" : mark.keep === "dismissed" ? mark.keep : "kept");
export const area = ([x1, y1, x2, y2]) => Math.max(0, x2 - x1) * Math.max(0, y2 - y1);

export function spanOf({ keys }) {
  if (keys[0][0] === null) return [0, Infinity];
  return keys.length > 1 ? [keys[0][0], keys.at(-1)[0]] : [Math.max(0, keys[0][0] - MOMENT), keys[0][0] + MOMENT];
}

export function shows(mark, time) {
  const [first, last] = spanOf(mark);
  return time === null || (first - TOLERANCE <= time && time <= last + TOLERANCE);
}

export function boxAt({ keys }, time) {
  const next = keys.findIndex((key) => key[0] >= time), [a, b] = next < 0 ? [keys.at(-1), keys.at(-1)] : [keys[Math.max(0, next - 1)], keys[next]];
  const share = a === b ? 0 : (time - a[0]) / (b[0] - a[0]);
  return [1, 2, 3, 4].map((i) => a[i] + share * (b[i] - a[i]));
}

// A box that covers takes in all of another, or else lies about where it does.
function answers(mark, own, other) {
  const shared = area([Math.max(own[0], other[0]), Math.max(own[1], other[1]), Math.min(own[2], other[2]), Math.min(own[3], other[3])]);
  return (covers(mark) && shared >= area(other)) || shared / (area(own) + area(other) - shared) > 0.4;
}

const undecided = new WeakMap(); // by a file's state

// Those that nobody has decided on yet.
export function suggestions({ state, named, near }) {
  if (!undecided.has(state)) {
    const decisions = state.marks.filter((mark) => mark.keep || scoreOf(mark) === null);
    const decided = (one) => decisions.some((mark) => mark.kind === one.kind
      && one.keys.every(([time, ...box]) => shows(mark, time) && answers(mark, boxAt(mark, time), box)));
    const all = [...named.map((one) => ({ ...one, from: "named" })), ...(state.checked ? [] : near).map((one) => ({ ...one, from: "near" }))];
    undecided.set(state, all.filter((one) => !decided(one)));
  }
  return undecided.get(state);
}

export const drawn = (kind, time, box) => ({ kind, keep: "", person: "", keys: [[time, ...box, null]] });

// A suggestion that is covered counts as a miss of the detector, so it loses its score.
export function judged({ kind, person, keys, from }, keep) {
  return { kind, keep, person, keys: from && keep === "no" ? keys.map((key) => key.with(5, null)) : keys };
}

// The mark with this box at this time, and covering. `joined` only adds the key.
export function placed(mark, time, box, joined = false) {
  const old = boxAt(mark, time), [first, last] = spanOf(mark), detected = scoreOf(mark) !== null;
  const others = mark.keys.filter((key) => Math.abs(key[0] - time) > TOLERANCE);
  const momentary = last - first <= 2 * MOMENT + 2 * TOLERANCE && mark.keys.every((key) => key.slice(1, 5).every((x, i) => x === old[i]));
  let keys = [...others, [time, ...box, null]];
  if (time === null) keys = [[null, ...box, null]];
  else if (!joined && detected) {
    // Its other frames were not seen, so they take in the new place without giving up the old.
    const growth = box.map((x, i) => (i < 2 ? Math.min : Math.max)(0, x - old[i]));
    keys = [...others.map(([at, ...rest]) => [at, ...growth.map((by, i) => (i < 2 ? Math.floor : Math.ceil)(rest[i] + by)), rest[4]]), keys.at(-1)];
  } else if (!joined && momentary) keys = mark.keys.map(([at]) => [at, ...box, null]);
  const keep = keys.some((key) => key[5] !== null) || mark.keep ? "no" : "";
  return { kind: mark.kind, keep, person: mark.person, keys: keys.sort((a, b) => a[0] - b[0]) };
}
