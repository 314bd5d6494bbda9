// Mounts `explorer.js` in the page. It draws with the Plotly that Streamlit loads for the map.
export default function ({ data, parentElement, setTriggerValue }) {
  const root = parentElement.querySelector(".explorer-root");
  root.latest = { data, setTriggerValue };
  const update = () => {
    if (!root.isConnected) return;
    if (!window.Plotly) return void setTimeout(update, 30);
    const { data } = root.latest;
    if (root.drawn !== data.id) {
      root.explorer?.destroy();
      root.explorer = mountExplorer(root, JSON.parse(data.content), data.index, (index) => {
        root.unanswered = index;
        root.latest.setTriggerValue("released", index);
      });
      Object.assign(root, { drawn: data.id, unanswered: undefined });
    } else if (root.unanswered !== undefined) {
      // Answers to earlier releases must not pull the slider back.
      if (root.unanswered === data.index) root.unanswered = undefined;
    } else if (root.answered !== data.index && root.explorer.index() !== data.index) {
      root.explorer.moveTo(data.index);
    }
    root.answered = data.index;
  };
  update();
  // A change of theme sends no new data.
  root.watch ??= setInterval(() => {
    if (root.isConnected) return root.explorer?.recolour();
    clearInterval(root.watch);
    root.explorer?.destroy();
  }, 500);
}
