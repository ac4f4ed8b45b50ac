// The recorded run, and its state at any time. Times are milliseconds from its start, and places are metres.

const [CREATED, UPLINKED, RELAYED, DELIVERED, RELEASED, HANDED_OVER, PURGED, DROPPED, EXPIRED] = Array(9).keys();

/** Reads back what `tape.rs` wrote. */
class Tape {
  constructor(bytes, at) {
    Object.assign(this, { bytes, at, pen: [0, 0] });
  }

  number() {
    for (let sum = 0, scale = 1; ; scale *= 128) {
      const byte = this.bytes[this.at++];
      sum += (byte & 127) * scale;
      if (!(byte & 128)) return sum;
    }
  }

  coordinate(axis) {
    const step = this.number();
    return (this.pen[axis] += step % 2 ? (1 - step) / 2 : step / 2) / 10;
  }

  list(read) {
    return Array.from({ length: this.number() }, read);
  }

  points() {
    return this.list(() => [this.coordinate(0), this.coordinate(1)]);
  }

  /** A table with a typed array for each column, filled row by row. */
  table(types, readRow) {
    const table = { length: this.number() };
    for (const [name, Type] of Object.entries(types)) table[name] = new Type(table.length);
    for (let row = 0; row < table.length; row++) readRow(table, row);
    return table;
  }
}

/** How many of the sorted times are at most `time`. */
function countUntil(times, time) {
  let low = 0;
  for (let high = times.length; low < high;) {
    const middle = (low + high) >>> 1;
    if (times[middle] <= time) low = middle + 1;
    else high = middle;
  }
  return low;
}

class Run {
  static async unpack(base64) {
    const text = atob(base64);
    const packed = new Uint8Array(text.length);
    for (let at = 0; at < text.length; at++) packed[at] = text.charCodeAt(at);
    const unpacked = new Blob([packed]).stream().pipeThrough(new DecompressionStream("gzip"));
    const bytes = new Uint8Array(await new Response(unpacked).arrayBuffer());
    const end = bytes.indexOf(10);
    return new Run(JSON.parse(new TextDecoder().decode(bytes.subarray(0, end))), new Tape(bytes, end + 1));
  }

  constructor(head, tape) {
    Object.assign(this, head);
    const [Times, Ids] = [Float64Array, Uint32Array];
    this.links = tape.table({ start: Times, end: Times, a: Ids, b: Ids }, ({ start, end, a, b }, at) => {
      start[at] = (at ? start[at - 1] : 0) + tape.number();
      end[at] = start[at] + tape.number();
      a[at] = tape.number();
      b[at] = tape.number();
    });
    this.messages = tape.list((_, number) => ({ number, size: tape.number(), fate: "underway", copies: 0 }));
    const columns = { time: Times, kind: Uint8Array, node: Ids, peer: Ids, message: Ids };
    this.steps = tape.table(columns, ({ time, kind, node, peer, message }, at) => {
      time[at] = (at ? time[at - 1] : 0) + tape.number();
      kind[at] = tape.number();
      node[at] = tape.number();
      peer[at] = tape.number();
      message[at] = tape.number();
    });
    if (this.hasMap) {
      [this.paths, this.roads, this.routes] = [0, 1, 2].map(() => tape.list(() => tape.points()));
      this.interests = tape.points();
      const corner = { time: Times, wasOff: Uint8Array, x: Float64Array, y: Float64Array };
      this.tracks = tape.list(() =>
        tape.table(corner, ({ time, wasOff, x, y }, at) => {
          const step = tape.number();
          wasOff[at] = step % 2;
          time[at] = (at ? time[at - 1] : 0) + Math.floor(step / 2);
          x[at] = tape.coordinate(0);
          y[at] = tape.coordinate(1);
        }),
      );
    }
    this.findFates();
    Object.assign(this, { time: -1, stepsDone: 0, linksBegun: 0, up: [], created: 0, delivered: 0 });
    this.held = new Float64Array(this.nodes.length);
  }

  findFates() {
    const { time, kind, node, peer, message, length } = this.steps;
    for (let at = 0; at < length; at++) {
      const it = this.messages[message[at]];
      if (kind[at] === CREATED) Object.assign(it, { created: time[at], source: node[at], destination: peer[at] });
      if (kind[at] === DELIVERED) it.fate = "delivered";
      it.copies += kind[at] === CREATED || kind[at] === RELAYED ? 1 : kind[at] >= RELEASED ? -1 : 0;
      if (it.fate === "underway" && it.copies === 0) it.fate = kind[at] === EXPIRED ? "expired" : "dropped";
    }
  }

  /** Adds what a step does to the amounts that nodes hold. A negative amount takes it back. */
  apply(at, held, amount) {
    const kind = this.steps.kind[at];
    if (kind === CREATED) held[this.steps.node[at]] += amount;
    if (kind === UPLINKED || kind === RELAYED) held[this.steps.peer[at]] += amount;
    if (kind === UPLINKED || kind >= RELEASED) held[this.steps.node[at]] -= amount;
  }

  /** Moves to a time, in either direction. */
  seek(time) {
    const { steps, links } = this;
    for (const target = countUntil(steps.time, time); this.stepsDone !== target;) {
      const sign = this.stepsDone < target ? 1 : -1;
      const at = sign > 0 ? this.stepsDone++ : --this.stepsDone;
      this.apply(at, this.held, sign * this.messages[steps.message[at]].size);
      if (steps.kind[at] === CREATED) this.created += sign;
      if (steps.kind[at] === DELIVERED) this.delivered += sign;
    }
    if (time < this.time) [this.linksBegun, this.up] = [0, []];
    this.up = this.up.filter((link) => links.end[link] > time);
    for (; this.linksBegun < links.length && links.start[this.linksBegun] <= time; this.linksBegun++) {
      if (links.end[this.linksBegun] > time) this.up.push(this.linksBegun);
    }
    this.time = time;
  }

  /** How full a node's buffer is, from 0 to 1. */
  level(node) {
    return this.nodes[node].buffer ? this.held[node] / this.nodes[node].buffer : 0;
  }

  /** Where a node is, or null while it is off. */
  place(node, when) {
    const track = this.tracks[node];
    if (!track?.length) return null;
    const { time, wasOff, x, y } = track;
    const next = countUntil(time, when);
    if (next && time[next - 1] === when) return [x[next - 1], y[next - 1]];
    if (next === track.length || wasOff[next]) return null;
    const share = (when - time[next - 1]) / (time[next] - time[next - 1]);
    return [x[next - 1] + (x[next] - x[next - 1]) * share, y[next - 1] + (y[next] - y[next - 1]) * share];
  }

  /** A message's steps, and the hops of the copy that arrived; or, if none did, of the last copy that was made. */
  story(number) {
    const { time, kind, node, peer, message, length } = this.steps;
    const steps = [];
    for (let at = 0; at < length; at++) if (message[at] === number) steps.push(at);
    const moves = steps.filter((at) => kind[at] >= UPLINKED && kind[at] <= DELIVERED);
    const hops = [];
    for (let at = moves.find((it) => kind[it] === DELIVERED) ?? moves.at(-1); at !== undefined;) {
      hops.unshift({ time: time[at], from: node[at], to: peer[at] });
      const [sender, before] = [node[at], at];
      at = moves.findLast((it) => it < before && peer[it] === sender);
    }
    return { ...this.messages[number], steps, hops, relayed: moves.filter((at) => kind[at] === RELAYED).length };
  }

  /** The nodes that hold a copy of a story's message now. */
  holders(story) {
    const copies = new Int32Array(this.nodes.length);
    for (const at of story.steps) if (at < this.stepsDone) this.apply(at, copies, 1);
    return [...copies.keys()].filter((node) => copies[node] > 0 && this.nodes[node].role !== "access point");
  }
}
