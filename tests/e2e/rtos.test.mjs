// The RTOS example against the schedule that its simulator wrote down.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { Home, root } from './sextant.mjs';

/** Joins neighbouring rows that agree in `keys`, and gives each as text. */
function stretches(rows, keys) {
  const sorted = [...rows].sort((a, b) => a.tid - b.tid || a.start - b.start);
  const joined = [];
  for (const row of sorted) {
    const last = joined.at(-1);
    if (last?.end === row.start && keys.every((key) => last[key] === row[key])) {
      last.end = row.end;
    } else {
      joined.push({ ...row });
    }
  }
  return joined.map((row) => [...keys, 'start', 'end'].map((key) => row[key]).join(' '));
}

test('the RTOS example is analysed as its simulator says that it ran', () => {
  const home = new Home();
  const example = path.join(root, 'examples/rtos');
  fs.symlinkSync(example, home.path('example'));
  const { status, stderr } = home.shell('example/run out');
  assert.equal(status, 0, stderr);
  const [header, ...lines] = home.read('out/schedule.tsv').trimEnd().split('\n');
  const names = header.split('\t');
  const truth = lines.map((line) => Object.fromEntries(line.split('\t').map((cell, i) => [names[i], cell])));
  assert.equal(new Set(truth.map((row) => row.state)).size, 4);

  for (const trace of ['out/trace', 'example/trace']) {
    const table = (name) => home.rows('table', name, trace, '--map', 'example/map.yaml');
    assert.deepEqual(stretches(table('thread_states'), ['tid', 'state']), stretches(truth, ['tid', 'state']));
    const onCpu = table('cpu_threads').filter((row) => row.tid !== '0');
    const ran = truth.filter((row) => row.cpu !== '-1');
    assert.deepEqual(stretches(onCpu, ['tid', 'cpu']), stretches(ran, ['tid', 'cpu']));
    const handlers = table('interrupts').map((row) => `${row.cpu} ${row.name} ${row.duration}`);
    assert.deepEqual(handlers.sort(), [...Array(20).fill('0 adc 20000'), ...Array(7).fill('1 timer 35000')]);
  }
});

test('the map in docs/rtos.md is that of the example', () => {
  const read = (name) => fs.readFileSync(path.join(root, name), 'utf8');
  assert.ok(read('docs/rtos.md').includes(read('examples/rtos/map.yaml')));
});
