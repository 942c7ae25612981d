// Draws a critical path: a row for each thread or span, and a line wherever the path changes rows.
import { begin, colourOfName, fitted, ink, onResize, paintOf, rectangle, write } from '../canvas';
import { el } from '../dom';
import { formatDuration, formatTime, plural } from '../format';
import { hideTooltip, showTooltip } from '../popups';
import type { State } from '../state';
import { eachFrame } from '../tasks';
import { type Range, Scale, rangeOf } from '../time';
import type { Path, Step } from './critical_api';

const ROW_HEIGHT = 20;
const LABEL_WIDTH = 170;

export class PathCanvas {
  readonly element: HTMLElement;
  readonly redraw = eachFrame(() => this.draw());
  private readonly canvas = el('canvas', { role: 'img', ariaLabel: 'Critical path' });
  private readonly sheet = el('div', {}, this.canvas);
  private path?: Path;
  private range: Range = { start: 0n, end: 1n };

  constructor(private readonly state: State) {
    this.element = el('div.flame', { onscroll: this.redraw }, this.sheet);
    onResize(this.element, this.redraw);
    this.canvas.onpointermove = (event) => this.hover(event);
    this.canvas.onpointerleave = hideTooltip;
    this.canvas.onclick = (event) => this.point(event);
  }

  show(path: Path, range: Range): void {
    [this.path, this.range] = [path, range];
    this.sheet.style.height = `${path.tracks.length * ROW_HEIGHT}px`;
    this.redraw();
  }

  private get scale(): Scale {
    return new Scale(this.range, Math.max(1, this.canvas.clientWidth - LABEL_WIDTH));
  }

  /** A span has no style of its own, and takes the colour that it has on the time line. */
  private lookOf({ label = '', style }: Step) {
    const values = this.path?.styles[style!.parentKey]?.values;
    const title = values?.['style-name'];
    return values && title
      ? { title, colour: parseInt(values['background-color'].slice(1), 16), height: values.height }
      : { title: label, colour: colourOfName(label), height: 1 };
  }

  private draw(): void {
    const { scrollTop, clientHeight } = this.element;
    this.canvas.style.height = `${clientHeight}px`;
    const { pen, width, height } = begin(this.canvas);
    const { scale } = this;
    const { tracks = [], arrows = [] } = this.path ?? {};
    const x = (time: bigint) => LABEL_WIDTH + Math.max(0, scale.x(time));
    const middles = new Map(tracks.map(({ id }, i) => [id, (i + 0.5) * ROW_HEIGHT - scrollTop]));
    pen.globalAlpha = 0.4;
    for (const { sourceId, targetId, start } of arrows) {
      const [from, to] = [middles.get(sourceId), middles.get(targetId)];
      if (from !== undefined && to !== undefined) {
        rectangle(pen, ink.faint, Math.round(x(BigInt(start))), from, 1, to - from);
      }
    }
    pen.globalAlpha = 1;
    for (const { id, label, steps } of tracks) {
      const middle = middles.get(id)!;
      if (middle < -ROW_HEIGHT || middle > height + ROW_HEIGHT) {
        continue;
      }
      write(pen, ink.text, fitted(pen, label, LABEL_WIDTH - 8), 0, middle);
      rectangle(pen, ink.grid, 0, middle + ROW_HEIGHT / 2 - 1, width, 1);
      for (const step of steps) {
        const look = this.lookOf(step);
        const paint = paintOf(look.colour);
        const [left, right] = [x(BigInt(step.start)), x(BigInt(step.end))];
        const tall = (ROW_HEIGHT - 2) * look.height;
        rectangle(pen, paint.fill, left, middle - tall / 2, Math.max(1, right - left), tall);
        write(pen, paint.text, fitted(pen, look.title, right - left - 8), left + 4, middle);
      }
    }
  }

  private hit({ offsetX, offsetY }: MouseEvent) {
    const track = this.path?.tracks[Math.floor((offsetY + this.element.scrollTop) / ROW_HEIGHT)];
    const { scale } = this;
    const at = offsetX - LABEL_WIDTH;
    const step = track?.steps.findLast(
      ({ start, end }) => scale.x(BigInt(start)) <= at && at <= scale.x(BigInt(end)) + 1,
    );
    return track && step && { track, step };
  }

  private hover(event: PointerEvent): void {
    const hit = this.hit(event);
    this.canvas.style.cursor = hit ? 'pointer' : '';
    if (!hit) {
      hideTooltip();
      return;
    }
    const { start, end } = rangeOf(hit.step);
    const { count } = hit.step;
    const length = `${count ? `The longest of ${plural(count, 'step')} in ` : ''}${formatDuration(end - start)}`;
    showTooltip(
      event,
      this.lookOf(hit.step).title,
      hit.track.label,
      length,
      `From ${formatTime(start, this.state.origin)}`,
    );
  }

  /** Marks the step on the time line. The window stays, since a thread's path follows it. */
  private point(event: MouseEvent): void {
    const hit = this.hit(event);
    if (hit) {
      this.state.point(rangeOf(hit.step).start, this.state.picked);
    }
  }
}
