import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';
import { Home, listEvents, root } from './sextant.mjs';

const read = (path) => fs.readFileSync(`${root}/${path}`, 'utf8').replaceAll('\r\n', '\n');
const record = (time) => JSON.stringify({ time, name: 'tick' });

const texts = {
  'ftrace text': [read('tests/fuzz/seeds/ftrace/events')],
  'function_graph text': [read('tests/fuzz/seeds/ftrace/graph')],
  'perf script': [read('tests/fuzz/seeds/perf/mixed')],
  BTF: [read('tests/fuzz/seeds/btf/autosar')],
  'JSON Lines': [`${record(1)}\n\nwrong\n${record(2)}\n`],
  'a text log': [read('examples/log/orders.log'), '--map', `${root}/examples/log/orders.yaml`],
};

for (const [format, [text, ...options]] of Object.entries(texts)) {
  test(`${format} gives the same events and warnings with CR alone between its lines`, () => {
    const home = new Home();
    const [clean, saved] = ['\n', '\r'].map((end) => {
      home.write('t', text.replaceAll('\n', end));
      const { status, stdout, stderr } = home.run(['events', 't', '--format', 'jsonl', ...options]);
      return { status, stdout, stderr };
    });
    assert.match(clean.stdout, /\n.*\n/);
    assert.deepEqual(saved, clean);
  });
}

test('after first lines that end in CR, every kind of line end counts once', () => {
  const home = new Home();
  home.write('t', `${record(1)}${'\r'.repeat(70000)}${'\r\n'.repeat(70000)}${record(2)}\nwrong`);
  assert.match(home.run(['events', 't']).stderr, /line 140002:/);
});

test('a CR within a line that ends in LF is text', () => {
  const home = new Home();
  home.write('t', '  app-7 [000] .... 1.000001: tracing_mark_write: 10%\r20%\n');
  assert.match(JSON.stringify(listEvents(home, 't')), /10%\\r20%/);
});
