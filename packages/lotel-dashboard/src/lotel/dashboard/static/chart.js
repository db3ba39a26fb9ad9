// Charts over time, drawn by plotly, which loads when the first one is shown.
// It reads some HTML in its labels, so it is given numbers and our own words, never a name from the log.

import { h } from "./dom.js";

let loading;

function loadPlotly() {
  loading ??= new Promise((onload, onerror) => {
    document.head.append(h("script", { src: "/static/plotly/plotly.min.js", onload, onerror }));
  });
  return loading;
}

/**
 * `series` holds `{name, color, y}`, where `color` names a CSS variable. Each is a stacked bar.
 * One that also has `z`, a row of counts for each of `y`, is a heat map.
 * `x` holds local times, `step` is their spacing in ms, and `xaxis` and `yaxis` add to plotly's layout.
 */
export function chart(spec) {
  const element = h(`time-chart.chart.${spec.tall ? "tall" : ""}`, { role: "img", "aria-label": spec.label });
  element.spec = spec;
  return element;
}

export const swatch = (color) => h("i.swatch", { style: { background: `var(--${color})` } });

export const legend = (series) =>
  h(
    "div.legend",
    {},
    series.map(({ name, color }) => h("span", {}, swatch(color), h("span.name.plain", {}, name))),
  );

class TimeChart extends HTMLElement {
  #drawn;
  #resizes = new ResizeObserver(() => this.#draw());

  connectedCallback() {
    this.#resizes.observe(this);
  }

  disconnectedCallback() {
    this.#resizes.disconnect();
    window.Plotly?.purge(this);
  }

  adopt(next) {
    this.spec = next.spec;
    this.setAttribute("aria-label", next.spec.label);
    this.#draw();
  }

  #color(name) {
    this.style.outlineColor = `var(--${name})`;
    return getComputedStyle(this).outlineColor;
  }

  async #draw() {
    await loadPlotly();
    if (!this.isConnected) return;
    const figure = { data: this.spec.series.map((series) => this.#trace(series)), layout: this.#layout() };
    // Drawing again would close the tooltip.
    const text = JSON.stringify(figure);
    if (text === this.#drawn) return;
    this.#drawn = text;
    await Plotly.react(this, { ...figure, config: { displayModeBar: false } });
  }

  #trace({ name, color, y, z }) {
    const { x, step } = this.spec;
    if (!z)
      return { type: "bar", name, x, y, width: step * 0.74, marker: { color: this.#color(color), line: { width: 0 } } };
    const colorscale = [
      [0, this.#color("faint")],
      [1, this.#color(color)],
    ];
    const hover = { hoverongaps: false, hovertemplate: `%{x}<br>%{y}<br>${name}: %{z}<extra></extra>` };
    return {
      type: "heatmap",
      x,
      y,
      z,
      zmin: 0,
      zmax: Math.max(1, ...z.flat()),
      colorscale,
      showscale: false,
      xgap: 2,
      ygap: 2,
      ...hover,
    };
  }

  #layout() {
    const axis = {
      fixedrange: true,
      automargin: true,
      zeroline: false,
      ticks: "",
      gridcolor: this.#color("line"),
      ticklabelstandoff: 6,
    };
    const family = getComputedStyle(this).fontFamily;
    const nticks = Math.max(3, Math.floor(this.clientWidth / 70));
    const spike = { spikecolor: this.#color("other"), spikethickness: -2, spikedash: "solid" };
    return {
      width: this.clientWidth,
      height: this.clientHeight,
      margin: { l: 44, r: 6, t: 8, b: 28 },
      paper_bgcolor: this.#color("card"),
      plot_bgcolor: this.#color("card"),
      font: { family, size: 11, color: this.#color("muted") },
      barmode: "stack",
      showlegend: false,
      dragmode: false,
      hovermode: this.spec.series[0].z ? "closest" : "x unified",
      hoverlabel: {
        namelength: -1,
        bgcolor: this.#color("card"),
        bordercolor: this.#color("line"),
        font: { family, size: 12, color: this.#color("text") },
      },
      xaxis: { ...axis, ...spike, type: "date", showgrid: false, tickangle: 0, nticks, ...this.spec.xaxis },
      yaxis: { ...axis, rangemode: "tozero", nticks: 5, ...this.spec.yaxis },
    };
  }
}

customElements.define("time-chart", TimeChart);
