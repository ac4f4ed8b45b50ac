// The panel beside the view. Names go into it only as text.

/** The most messages that are listed at once. */
const LISTED = 500;

function add(parent, tag, textContent = "") {
  return parent.appendChild(Object.assign(document.createElement(tag), { textContent }));
}

function introduce(run) {
  const { created, delivered, delivery_ratio, latency_mean_s } = run.metrics;
  element("title").textContent = `${run.scheme} on ${run.title}`;
  element("results").textContent =
    `Seed ${run.seed}. The whole run delivers ${grouped(delivered)} of the ${grouped(created)} messages that count` +
    (delivered ? ` (${delivery_ratio.toFixed(3)}), in a mean of ${grouped(latency_mean_s)} s.` : ".") +
    (run.cut ? ` Only its first ${clock(run.duration)} fit in this page.` : "");
  element("credit").hidden = !run.credit;
  if (!run.hasMap) {
    for (const layer of ["ranges", "names"]) element(`show-${layer}`).parentNode.hidden = true;
    element("key").hidden = false;
    return;
  }
  for (const [group, nodes] of Map.groupBy(
    run.nodes.filter((node) => node.group !== null),
    (node) => node.group,
  )) {
    const item = add(element("legend"), "li");
    const pen = blank(add(item, "canvas"));
    outline(pen, nodes[0].role, 9, 9, 4);
    Object.assign(pen, { fillStyle: colourOf(nodes[0]) }).fill();
    add(item, "span", `${run.groups[group]} (${grouped(nodes.length)})`);
  }
}

/** Lists the messages that have every word of the search. They are numbered as in `run --per-message`. */
function listMessages(run) {
  const words = element("search").value.toLowerCase().split(/\s+/).filter(Boolean);
  const options = [];
  for (const { number, source, destination, fate } of run.messages) {
    const text = `${number}: ${run.nodes[source].name} → ${run.nodes[destination].name}, ${fate}`;
    if (!words.every((word) => text.toLowerCase().includes(word))) continue;
    if (options.length === LISTED) {
      options.push(Object.assign(new Option("Search to see the rest"), { disabled: true }));
      break;
    }
    options.push(new Option(text, number));
  }
  element("messages").replaceChildren(...options);
}

function tell(run, story, seek) {
  const name = (node) => run.nodes[node].name;
  const last = story.hops.length ? " The path is that of the last copy made." : "";
  const fate = {
    delivered: () => `delivered ${clock(story.hops.at(-1).time - story.created)} later.`,
    dropped: () => `every copy was dropped.${last}`,
    expired: () => `it expired.${last}`,
    underway: () => `still on its way at the end.${last}`,
  }[story.fate]();
  element("story").textContent =
    `Message ${story.number} (${size(story.size)}), made at ${name(story.source)} at ${clock(story.created)}; ` +
    `${fate} Copies relayed: ${grouped(story.relayed)}.`;
  element("hops").replaceChildren();
  for (const { time, from, to } of story.hops) {
    add(add(element("hops"), "li"), "button", `${clock(time)} ${name(from)} → ${name(to)}`).onclick = () => seek(time);
  }
}

function updatePanel(run, story) {
  element("clock").textContent = `${clock(run.time)} of ${clock(run.duration)}`;
  element("counts").textContent =
    `Now: ${grouped(run.created)} made, ${grouped(run.delivered)} delivered, ${grouped(run.up.length)} link${run.up.length === 1 ? "" : "s"} up.`;
  story?.hops.forEach((hop, at) => element("hops").children[at].classList.toggle("ahead", hop.time > run.time));
}

function describe(run, id) {
  const { name, role, buffer } = run.nodes[id];
  if (buffer) return `${name}: ${size(run.held[id])} of ${size(buffer)}`;
  return role === "site" ? `${name}: site, ${size(run.held[id])} waiting` : `${name}: ${role}`;
}
