// Picks a trace, a map or an XML analysis among the server's files.
import { type Experiment, type Listing, listExperiments, listFolder } from '../api';
import { button, el, fill, icon, iconButton, onSubmit, refill } from '../dom';
import { formatBytes } from '../format';
import { Refusal, messageOf, request } from '../http';
import { openExperiment } from '../link';
import { openWideDialog } from '../popups';
import { Latest } from '../tasks';

const CONFIGURATIONS = [
  { pattern: /\.ya?ml$/i, type: /map/i, verb: 'Add as a map' },
  { pattern: /\.xml$/i, type: /xml/i, verb: 'Add as an analysis' },
];
const NAME_TAKEN = 409;
const MOST_NAMESAKES = 100;

const nameOf = (path: string) => path.replace(/\/+$/, '').split('/').pop() ?? path;

async function openTraces(paths: string[]): Promise<void> {
  const traces = [];
  for (const uri of paths) {
    traces.push((await request<{ UUID: string }>('POST', 'traces', { uri })).UUID);
  }
  const plain = paths.map(nameOf).join(' + ');
  for (let attempt = 1; ; attempt++) {
    try {
      const name = attempt === 1 ? plain : `${plain} (${attempt})`;
      return openExperiment(
        (await request<Experiment>('POST', 'experiments', { name, traces })).UUID,
      );
    } catch (error) {
      if (!(error instanceof Refusal) || error.code !== NAME_TAKEN || attempt === MOST_NAMESAKES) {
        throw error;
      }
    }
  }
}

async function configurationPaths(kind = /./): Promise<string[]> {
  const types = await request<{ id: string }[]>('GET', 'config/types');
  return types.filter(({ id }) => kind.test(id)).map(({ id }) => `config/types/${id}/configs`);
}

async function addConfiguration(kind: RegExp, path: string): Promise<void> {
  const [route] = await configurationPaths(kind);
  if (!route) {
    throw new Error('This server takes no such file.');
  }
  await request('POST', route, { path });
  location.reload();
}

class Picker {
  private readonly path = el('input', { ariaLabel: 'Path', spellcheck: false });
  private readonly up = iconButton('up', 'Enclosing folder', () =>
    this.browse(this.listing?.parent ?? ''),
  );
  private readonly files = el('ul.files', { ariaLabel: 'Files' });
  private readonly buttons = el('div.bar.end');
  private readonly known = el('div');
  private readonly problem = el('p.problem', { role: 'alert' });
  private readonly work = new Latest((error) => (this.problem.textContent = messageOf(error)));
  private listing?: Listing;

  constructor(private readonly current?: Experiment) {
    const top = el('div.bar', {}, this.up, this.path);
    openWideDialog('Open', top, this.files, this.problem, this.buttons, this.known);
    onSubmit(this.path, () => this.path.value && this.browse(this.path.value));
    this.path.addEventListener('input', () => this.offer());
    this.run(async () => {
      this.list(
        await listFolder(current?.traces[0]?.path.replace(/[^/]*$/, '')).catch(() => listFolder()),
      );
      await this.listKnown();
    });
  }

  private run(work: () => Promise<void>): void {
    this.problem.textContent = '';
    this.work.run(work);
  }

  private browse(path?: string): void {
    this.run(async () => {
      const listing = await listFolder(path).catch(() => undefined);
      return listing ? this.list(listing) : openTraces([path ?? '']);
    });
  }

  private list(listing: Listing): void {
    this.listing = listing;
    this.path.value = listing.path;
    this.up.disabled = typeof listing.parent !== 'string';
    const items = listing.entries
      .toSorted((a, b) => +b.folder - +a.folder)
      .map(({ name, path, folder, size }) => {
        const choose = () => {
          this.path.value = path;
          this.files.querySelector('[aria-current]')?.removeAttribute('aria-current');
          item.ariaCurrent = 'true';
          this.offer();
        };
        const item: HTMLElement = el(
          'button.quiet',
          {
            onclick: folder ? () => this.browse(path) : choose,
            ondblclick: () => this.browse(path),
          },
          icon(folder ? 'folder' : 'file'),
          el('span.name', {}, name),
          !folder && el('span.hint', {}, formatBytes(size)),
        );
        return el('li', {}, item);
      });
    refill(
      this.files,
      ...items,
      listing.cut && el('li.hint', {}, 'There are more. Type a path above.'),
    );
    this.offer();
  }

  private offer(): void {
    const path = this.path.value;
    const others = this.current?.traces.map((trace) => trace.path);
    const configuration = CONFIGURATIONS.find(({ pattern }) => pattern.test(path));
    const act = (work: () => Promise<void>) => () => this.run(work);
    const title = path === this.listing?.path ? 'Open this folder' : 'Open';
    fill(
      this.buttons,
      el('span.hint', {}, 'A trace is a file, a folder or an archive. A map is a .yaml file.'),
      configuration &&
        button(
          configuration.verb,
          act(() => addConfiguration(configuration.type, path)),
        ),
      others &&
        !configuration &&
        button(
          'Add to this time line',
          act(() => openTraces([...others, path])),
        ),
      el(
        'button.primary',
        { disabled: path === '', onclick: act(() => openTraces([path])) },
        title,
      ),
    );
  }

  /** The other experiments, and the maps and analyses that were added before. */
  private async listKnown(): Promise<void> {
    const experiments = (await listExperiments())
      .filter(({ UUID }) => UUID !== this.current?.UUID)
      .map(({ name, UUID }) => button(name, () => openExperiment(UUID)));
    const added = [];
    for (const route of await configurationPaths()) {
      for (const { id } of await request<{ id: string }[]>('GET', route)) {
        const remove = () =>
          request('DELETE', `${route}/${encodeURIComponent(id)}`).then(() => location.reload());
        added.push(
          el(
            'span.chip',
            {},
            id,
            iconButton('close', `Remove ${id}`, () => this.run(remove)),
          ),
        );
      }
    }
    const group = (title: string, items: Node[]) =>
      items.length > 0 && el('section', {}, el('h3', {}, title), el('div.bar.wrap', {}, ...items));
    fill(this.known, group('Opened before', experiments), group('Maps and analyses in use', added));
  }
}

export function showOpen(current?: Experiment): void {
  new Picker(current);
}
