// Draws each `.lazy-chart` when it comes into view, with the Plotly that Streamlit has loaded.
if (!window.lazyCharts) {
  window.lazyCharts = new Set();
  const resized = new ResizeObserver((entries) => {
    for (const { target } of entries) {
      if (target.layout && target.offsetWidth && target.offsetWidth !== target.layout.width) {
        Plotly.relayout(target, { width: target.offsetWidth });
      }
    }
  });
  const draw = (element) => {
    if (!element.isConnected) return;
    if (!window.Plotly) return void setTimeout(draw, 30, element);
    const { data, layout } = JSON.parse(element.dataset.figure);
    const { color, fontFamily } = getComputedStyle(element);
    const sized = { ...layout, width: element.offsetWidth, font: { color, family: fontFamily, size: 12 } };
    Plotly.newPlot(element, data, sized, { displayModeBar: false });
    resized.observe(element);
  };
  const inView = new IntersectionObserver((entries) => {
    for (const { target, isIntersecting } of entries) {
      if (!isIntersecting) continue;
      inView.unobserve(target);
      draw(target);
    }
  });
  const update = () => {
    for (const element of lazyCharts) {
      if (element.isConnected) continue;
      [inView, resized].forEach((observer) => observer.unobserve(element));
      window.Plotly?.purge(element);
      lazyCharts.delete(element);
    }
    for (const element of document.getElementsByClassName("lazy-chart")) {
      if (!lazyCharts.has(element)) inView.observe(element);
      lazyCharts.add(element);
    }
  };
  new MutationObserver(update).observe(document.body, { childList: true, subtree: true });
  update();
}
