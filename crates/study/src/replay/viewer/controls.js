// Playing, scrubbing, zooming and picking. A frame is drawn only while the run plays or after something has changed.

const SPEEDS = [1, 3, 10, 30, 100, 300, 1000, 3000, 10000];

const run = await Run.unpack(element("data").textContent);
element("data").remove();
const view = run.hasMap ? new MapView(run) : new Timeline(run);
const live = element("live");
let [story, playedAt, pending, groundIsStale, pointer] = [null, null, false, true, null];

function frame(now) {
  pending = false;
  if (playedAt !== null) {
    // A tab that was hidden goes on from where it was.
    const time = run.time + Math.min(Math.max(now - playedAt, 0), 250) * element("speed").value;
    playedAt = now;
    seek(time);
    if (time >= run.duration) play(false);
  }
  if (groundIsStale) view.drawGround(blank(element("ground")));
  groundIsStale = false;
  view.draw(blank(live), story);
  updatePanel(run, story);
  const node = pointer && view.nodeAt(...pointer);
  element("tip").hidden = node === null;
  if (node === null) return;
  element("tip").textContent = describe(run, node);
  Object.assign(element("tip").style, { left: `${pointer[0] + 12}px`, top: `${pointer[1] + 12}px` });
}

function redraw() {
  if (!pending) requestAnimationFrame(frame);
  pending = true;
}

function move(change) {
  change();
  groundIsStale = true;
  redraw();
}

function seek(time) {
  run.seek(Math.min(Math.max(time, 0), run.duration));
  element("scrub").value = run.time;
  redraw();
}

function play(playing) {
  if (playing && run.time >= run.duration) seek(0);
  playedAt = playing ? performance.now() : null;
  element("play").textContent = playing ? "Pause" : "Play";
  redraw();
}

function pick(number) {
  story = run.story(number);
  tell(run, story, seek);
  element("messages").value = number;
  seek(story.created);
  move(() => view.focus(story));
}

const zoom = (factor, at = [live.clientWidth / 2, live.clientHeight / 2]) => move(() => view.zoom(factor, ...at));
const fitToStage = () => move(() => view.resize(live.clientWidth, live.clientHeight));

element("play").onclick = () => play(playedAt === null);
element("scrub").oninput = ({ target }) => seek(Number(target.value));
element("search").oninput = () => listMessages(run);
element("messages").onchange = ({ target }) => pick(Number(target.value));
element("layers").onchange = redraw;
element("zoom-in").onclick = () => zoom(2);
element("zoom-out").onclick = () => zoom(0.5);
element("zoom-fit").onclick = () => move(() => view.fit());
live.onwheel = (event) => {
  event.preventDefault();
  zoom(Math.exp(-event.deltaY * (event.deltaMode ? 0.05 : 0.002)), [event.offsetX, event.offsetY]);
};
live.ondblclick = ({ offsetX, offsetY }) => (run.hasMap ? zoom(2, [offsetX, offsetY]) : seek(view.timeAt(offsetX)));
live.onpointerdown = ({ pointerId, offsetX, offsetY }) => {
  live.setPointerCapture(pointerId);
  pointer = [offsetX, offsetY];
  redraw();
};
live.onpointermove = ({ pointerId, offsetX, offsetY }) => {
  if (pointer && live.hasPointerCapture(pointerId)) move(() => view.pan(offsetX - pointer[0], offsetY - pointer[1]));
  pointer = [offsetX, offsetY];
  redraw();
};
live.onpointerleave = () => {
  pointer = null;
  redraw();
};
document.onkeydown = (event) => {
  const stride = 1000 * element("speed").value;
  const action = {
    " ": () => play(playedAt === null),
    ArrowLeft: () => seek(run.time - stride),
    ArrowRight: () => seek(run.time + stride),
    "+": () => zoom(2),
    "-": () => zoom(0.5),
  }[event.key];
  const hasOwnKeys =
    event.target.matches("#search, select") || (event.key === " " && event.target.matches("button, [type=checkbox]"));
  if (!action || hasOwnKeys || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  action();
};

element("speed").append(...SPEEDS.map((speed) => new Option(`${grouped(speed)}×`, speed)));
element("speed").value = run.hasMap ? 30 : (SPEEDS.findLast((speed) => run.duration / speed > 60000) ?? 1);
element("scrub").max = run.duration;
introduce(run);
listMessages(run);
fitToStage();
new ResizeObserver(fitToStage).observe(live);

// A link can name a moment and a message, as in replay.html#time=3600&message=12.
const wanted = new URLSearchParams(location.hash.slice(1));
seek(0);
if (run.messages[parseInt(wanted.get("message"))]) pick(parseInt(wanted.get("message")));
if (Number(wanted.get("time")) > 0) seek(wanted.get("time") * 1000);
document.body.dataset.ready = "";
