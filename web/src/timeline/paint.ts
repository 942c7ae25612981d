// Draws lanes, arrows, and the marks that cross the whole time line.
import { type Pen, fitted, ink, paintOf, rectangle, write } from '../canvas';
import { formatCompact, formatValue } from '../format';
import type { State } from '../state';
import type { Scale } from '../time';
import type { Layout, Row } from './layout';
import type { Box, Strip, Strips } from './strips';

const LABEL_PADDING = 4;
const NARROWEST_LABELLED = 22;
const LOWEST_LABELLED = 12;
/** Styles this thin stand for doing nothing, and are drawn faintly. */
const QUIET_HEIGHT = 0.5;
const CHART_COLOUR = 0x4a90d9;
/** Past this many, arrows hide what they point at, so only the picked thread's are drawn. */
const MOST_ARROWS = 60;

/** Left and right, kept near the canvas: its coordinates are only single floats. */
export function edgesOf(box: Box, strip: Strip, scale: Scale): [number, number] {
  const shift = Number(strip.origin - scale.range.start);
  const x = (offset: number) =>
    Math.max(-4, Math.min(scale.width + 4, (offset + shift) * scale.pixelsPerNs));
  const snap = (at: number) => Math.round(at * devicePixelRatio) / devicePixelRatio;
  const left = snap(x(box.start));
  return [left, Math.max(left + 1, snap(x(box.end)))];
}

function paintInstant(pen: Pen, x: number, row: Row): void {
  pen.beginPath();
  pen.moveTo(x, row.top + 2);
  pen.lineTo(x + 4, row.top + row.height - 3);
  pen.lineTo(x - 4, row.top + row.height - 3);
  pen.fill();
}

function paintBoxes(pen: Pen, row: Row, strip: Strip, scale: Scale): void {
  let colour = -1;
  for (const box of strip.boxes) {
    const [left, right] = edgesOf(box, strip, scale);
    if (right < 0 || left > scale.width) {
      continue;
    }
    const paint = paintOf(box.colour);
    if (colour !== box.colour) {
      colour = box.colour;
      pen.fillStyle = paint.fill;
      pen.globalAlpha = box.height < QUIET_HEIGHT ? 0.6 : 1;
    }
    if (box.start === box.end && box.count === 1 && row.lane.styles.size === 0) {
      paintInstant(pen, left, row);
      continue;
    }
    const height = Math.max(2, Math.round((row.height - 1) * box.height));
    const top = row.top + Math.floor((row.height - 1 - height) / 2);
    const width = right - left;
    pen.fillRect(left, top, width > 4 ? width - 0.5 : width, height);
    if (width >= NARROWEST_LABELLED && height >= LOWEST_LABELLED && box.count === 1) {
      const x = Math.max(left, 0) + LABEL_PADDING;
      write(pen, paint.text, fitted(pen, box.label, right - x - 2), x, top + height / 2 + 0.5);
      colour = -1;
    }
  }
  pen.globalAlpha = 1;
}

export function formatSample(value: number, row: Row): string {
  const unit = row.lane.track.unit ?? 'number';
  return formatValue(unit === 'time' ? Math.round(value) : value, unit, 0n);
}

function paintChart(pen: Pen, row: Row, strip: Strip, scale: Scale): void {
  const first = scale.x(strip.origin);
  const step = strip.step * scale.pixelsPerNs;
  const from = Math.max(0, Math.floor(-first / step));
  const values = strip.values.slice(from, Math.max(0, Math.ceil((scale.width - first) / step)));
  const { unit = 'number' } = row.lane.track;
  const high = Math.max(unit === 'percent' ? 100 : 0, ...values);
  const low = Math.min(0, ...values);
  const y = (value: number) =>
    row.top + 1 + ((high - value) / (high - low || 1)) * (row.height - 2);
  const x = (i: number) => Math.max(-1, Math.min(scale.width + 1, first + (from + i) * step));
  const base = high === low ? row.top + row.height - 1 : y(0);
  const outline = new Path2D();
  values.forEach((value, i) => {
    const level = high === low ? base : y(value);
    outline.lineTo(x(i), level);
    outline.lineTo(x(i + 1), level);
  });
  const area = new Path2D(outline);
  area.lineTo(x(values.length), base);
  area.lineTo(x(0), base);
  pen.fillStyle = pen.strokeStyle = paintOf(CHART_COLOUR).fill;
  pen.lineWidth = 1;
  pen.lineJoin = 'bevel';
  pen.stroke(outline);
  pen.globalAlpha = 0.3;
  pen.fill(area);
  const plain = unit === 'number' || unit === 'percent';
  const bound = (value: number) =>
    plain ? formatCompact(value) + (unit === 'percent' ? '%' : '') : formatSample(value, row);
  const peak = low < 0 ? `${bound(low)} to ${bound(high)}` : bound(high);
  pen.globalAlpha = 0.85;
  rectangle(pen, ink.surface, 2, row.top, pen.measureText(peak).width + 6, 13);
  pen.globalAlpha = 1;
  write(pen, ink.faint, peak, 5, row.top + 7);
}

export function paintLane(pen: Pen, row: Row, strip: Strip, scale: Scale): void {
  (row.lane.graph.chart ? paintChart : paintBoxes)(pen, row, strip, scale);
}

export function outlineBox(pen: Pen, row: Row, [left, right]: [number, number], weight: number) {
  pen.strokeStyle = ink.text;
  pen.lineWidth = weight;
  pen.strokeRect(left, row.top, Math.max(right - left, 2), row.height - 1);
}

function paintArrow(pen: Pen, x0: number, y0: number, x1: number, y1: number): void {
  const angle = Math.atan2(y1 - y0, x1 - x0);
  pen.beginPath();
  pen.moveTo(x0, y0);
  pen.lineTo(x1, y1);
  pen.stroke();
  pen.beginPath();
  pen.arc(x0, y0, 1.75, 0, 2 * Math.PI);
  pen.moveTo(x1, y1);
  for (const turn of [0.45, -0.45]) {
    pen.lineTo(x1 - 7 * Math.cos(angle + turn), y1 - 7 * Math.sin(angle + turn));
  }
  pen.fill();
}

export function paintArrows(pen: Pen, state: State, layout: Layout, strips: Strips, scale: Scale) {
  const shift = Number(strips.arrows.origin - scale.range.start);
  const x = (offset: unknown) => (Number(offset) + shift) * scale.pixelsPerNs;
  const middle = (row: Row) => row.top + row.height / 2;
  const picked = state.pickedLane?.node;
  const all = strips.arrows.list.flatMap(([source, target, start, end]) => {
    const [from, to] = [layout.rows.get(source), layout.rows.get(target)];
    const [x0, x1] = [x(start), x(end)];
    return from && to && x1 >= 0 && x0 <= scale.width ? [{ from, to, x0, x1 }] : [];
  });
  const own = all.filter(({ from, to }) => from.node === picked || to.node === picked);
  pen.fillStyle = pen.strokeStyle = ink.text;
  pen.lineWidth = 1;
  pen.globalAlpha = 0.5;
  for (const { from, to, x0, x1 } of [all, own].find((list) => list.length <= MOST_ARROWS) ?? []) {
    paintArrow(pen, x0, middle(from), x1, middle(to));
  }
  pen.globalAlpha = 1;
}

function crossingAt(time: bigint, scale: Scale): number {
  return Math.round(Math.max(-2, Math.min(scale.width + 2, scale.x(time))));
}

/** The selection's tint. It goes behind the boxes, so that their colours stay true. */
export function paintWash(pen: Pen, { selection }: State, scale: Scale, height: number): void {
  if (selection) {
    const left = crossingAt(selection.start, scale);
    rectangle(pen, ink.wash, left, 0, crossingAt(selection.end, scale) - left, height);
  }
}

/** The lines of the bookmarks, the selection and the cursor. */
export function paintMarks(pen: Pen, state: State, scale: Scale, height: number): void {
  const line = (time: bigint | undefined, colour: string) =>
    time === undefined || rectangle(pen, colour, crossingAt(time, scale), 0, 1, height);
  state.bookmarks.forEach((bookmark) => line(BigInt(bookmark.start), ink.mark));
  [state.selection?.start, state.selection?.end, state.cursor].forEach((time) =>
    line(time, ink.accent),
  );
}
