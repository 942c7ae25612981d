// What the picked thread, call or span waited for: its chain over time, and a summary.
import { adviceOn } from '../advice';
import type { Details } from '../api';
import { button, el, emptyState, fill, refill, select } from '../dom';
import { formatDuration, formatText } from '../format';
import type { State } from '../state';
import { type Range, lengthOf, rangeOf } from '../time';
import type { Lane } from '../timeline/tree';
import { type Choice, fetchPath, fetchSummary } from './critical_api';
import { PathCanvas } from './critical_canvas';
import { grid } from './grid';
import { type Pane, type PaneKind, Loader, sortedBy } from './pane';

const GROUPINGS: [string, string][] = [
  ['state,source', 'By cause'],
  ['name,tid', 'By thread'],
  ['name,tid,state', 'By thread and cause'],
];

const threadsOf = (state: State) =>
  state.catalog.graphs.find(({ name }) => name === 'control_flow')?.tracks ?? [];

export function hasCriticalPath(state: State, { graph, track }: Lane): boolean {
  const scheduled = threadsOf(state).some(({ tid }) => tid !== undefined && tid === track.tid);
  return graph.name === 'spans' || scheduled;
}

/** A thread's path is over the selection or the window, and that of a call or a span over itself. */
function choiceOf(state: State, { graph, track }: Lane, box: Details | null): Choice | undefined {
  const range: Range | null = box && rangeOf(box);
  if (graph.name === 'spans') {
    const id = box?.details.find(({ name }) => name === 'span_id')?.value;
    return range && id ? { span: formatText(id), at: range.start, range } : undefined;
  }
  const known = threadsOf(state).some(({ part }) => part === track.part);
  return {
    tid: BigInt(track.tid!),
    part: known ? track.part : undefined,
    range: (graph.name === 'flame_chart' && range) || (state.selection ?? state.window),
  };
}

class CriticalPane implements Pane {
  readonly element: HTMLElement;
  private readonly bar = el('div.bar');
  private readonly loader: Loader;
  private readonly picture: PathCanvas;

  constructor(private readonly state: State) {
    this.loader = new Loader(state);
    this.picture = new PathCanvas(state);
    this.loader.body.classList.add('split');
    this.element = el('div.pane.critical', {}, this.bar, this.loader.body);
  }

  update(): void {
    const { state } = this;
    const lane = state.pickedLane;
    const ownRange = ['spans', 'flame_chart'].includes(lane?.graph.name ?? '');
    const question = [
      state.picked,
      ownRange || (state.selection ?? state.window),
      state.option('critical.by'),
      state.option('critical.sort'),
    ];
    this.picture.redraw();
    this.loader.load(question, (signal) => this.show(lane, signal));
  }

  private explain(): void {
    const { state } = this;
    const possible = threadsOf(state).length > 0 || state.hasTable('spans');
    fill(this.bar);
    fill(
      this.loader.body,
      possible
        ? emptyState(
            'Nothing is picked',
            'Click a thread, a call or a span to see what it waited for.',
          )
        : emptyState(
            'This trace does not say what waited for what',
            ...adviceOn(state, ['cpu-state', 'span']),
          ),
    );
  }

  private async show(lane: Lane | undefined, signal: AbortSignal): Promise<void> {
    const { state, picture } = this;
    const usable = lane && state.picked && hasCriticalPath(state, lane);
    const box = usable ? await state.api.details(lane.track.id, state.picked!.time, signal) : null;
    const choice = usable && choiceOf(state, lane, box);
    if (!choice) {
      this.explain();
      return;
    }
    const [grouping] =
      GROUPINGS.find(([by]) => by === state.option('critical.by')) ?? GROUPINGS[0]!;
    const by = choice.span ? ['service', 'name'] : grouping.split(',');
    const chosenSort = state.option('critical.sort');
    const sort = [...by, 'total', 'share', 'steps'].includes(chosenSort.slice(1))
      ? chosenSort
      : '-total';
    const [path, summary] = await Promise.all([
      fetchPath(state.api, choice, this.element.clientWidth, signal),
      fetchSummary(state.api, choice, by, sort, signal),
    ]);
    const call = lane.graph.name === 'flame_chart' && box ? `${box.label} in ` : '';
    refill(
      this.bar,
      el('h2', {}, `${call}${path.title}`),
      el(
        'span.hint',
        {},
        `over ${formatDuration(lengthOf(choice.range))}${path.cut ? ', first tracks only' : ''}`,
      ),
      button('Zoom to it', () => state.show(choice.range)),
      !choice.span &&
        select('Summary', GROUPINGS, grouping, (to) => state.setOption('critical.by', to)),
    );
    const table = grid(summary, { ...sortedBy(state, 'critical.sort', sort), barred: 'total' });
    fill(this.loader.body, picture.element, el('div.body.summary', {}, table));
    picture.show(path, choice.range);
  }
}

export const criticalPane: PaneKind = {
  id: 'critical',
  title: 'Critical path',
  create: (state) => new CriticalPane(state),
};
