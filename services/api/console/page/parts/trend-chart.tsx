import { useEffect, useRef } from 'react';
import uPlot from 'uplot';
import { usePlace } from './hooks.js';
import { useTheme } from './theme.js';

const HEIGHT = 112;
const FONT = '12px system-ui, sans-serif';

interface Props {
  label: string;
  /** The custom property that holds its colour. */
  colour: string;
  /** Times in milliseconds, and the value from each on. */
  data: [number[], number[]];
  whole?: boolean;
  format(value: number): string;
  /** The time that is marked. */
  at: number;
  onPick(time: number): void;
}

/** A picture for the slider below it, which offers the same to a keyboard. */
export function TrendChart(props: Props) {
  const { label, colour, data, whole, at } = props;
  const box = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot>(null);
  const latest = useRef(props);
  latest.current = props;
  const { width } = usePlace(box);
  const theme = useTheme();

  useEffect(() => {
    if (!box.current || !width || !theme) return undefined;
    const style = getComputedStyle(box.current);
    const [line = '', text, grid, marker = ''] = [colour, '--muted', '--line', '--text'].map((name) =>
      style.getPropertyValue(name),
    );
    const axis = { stroke: text, font: FONT, grid: { stroke: grid, width: 1 }, ticks: { show: false } };
    const steps = [1, 10, 100, 1000, 10_000].flatMap((size) => [size, 2 * size, 5 * size]);
    const chart = new uPlot(
      {
        width,
        height: HEIGHT,
        ms: 1,
        padding: [8, 25, 0, 0],
        legend: { show: false },
        cursor: { y: false, points: { show: false }, drag: { x: false } },
        scales: { y: { range: (_, __, most) => [0, most ? most * 1.15 : 1] } },
        axes: [
          {
            ...axis,
            space: 90,
            size: 28,
            values: (_, times, __, ___, step) => times.map((time) => tick(time, step)),
          },
          {
            ...axis,
            size: 60,
            space: 24,
            ...(whole && { incrs: steps }),
            values: (_, values) => values.map(latest.current.format),
          },
        ],
        series: [
          {},
          {
            stroke: line,
            fill: `${line}26`,
            width: 2,
            points: { show: false },
            paths: uPlot.paths.stepped?.({ align: 1 }),
          },
        ],
        hooks: {
          draw: [
            (self) => {
              const { ctx, bbox } = self;
              const x = self.valToPos(latest.current.at, 'x', true);
              ctx.fillStyle = marker;
              if (x >= bbox.left - 1)
                ctx.fillRect(x - devicePixelRatio, bbox.top, 2 * devicePixelRatio, bbox.height);
            },
          ],
        },
      },
      latest.current.data,
      box.current,
    );
    chart.over.addEventListener('click', ({ offsetX }) =>
      latest.current.onPick(chart.posToVal(offsetX, 'x')),
    );
    plot.current = chart;
    return () => chart.destroy();
  }, [width, theme, colour, whole]);

  // biome-ignore lint/correctness/useExhaustiveDependencies: the marker is drawn from `at`
  useEffect(() => plot.current?.setData(data), [data, at]);

  return <div ref={box} className="chart" role="img" aria-label={label} />;
}

function tick(time: number, stepMs: number): string {
  const date = new Date(time);
  if (stepMs >= 86_400_000 || (stepMs >= 3_600_000 && date.getHours() === 0))
    return date.toLocaleDateString(undefined, { month: 'short', day: 'numeric' });
  return date.toLocaleTimeString(undefined, {
    timeStyle: stepMs < 60_000 ? 'medium' : 'short',
    hourCycle: 'h23',
  });
}
