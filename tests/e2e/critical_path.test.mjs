import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Home, root, rtosWithMap } from './sextant.mjs';

test('the path of each thread covers its life without a gap, and the summary adds up to it', () => {
  const home = new Home();
  const states = home.rows('table', 'thread_states', ...rtosWithMap, '--sort', 'start');
  const tids = new Set(states.map((state) => state.tid));
  assert.ok(tids.size > 1);
  for (const tid of tids) {
    const own = states.filter((state) => state.tid === tid);
    const steps = home.rows('critical-path', ...rtosWithMap, '--tid', tid);
    assert.deepEqual([...steps.map((step) => step.start), own.at(-1).end], [own[0].start, ...steps.map((step) => step.end)]);
    const totals = home.rows('critical-path', ...rtosWithMap, '--tid', tid, '--by', 'state').map((row) => BigInt(row.total));
    assert.equal(totals.reduce((a, b) => a + b), BigInt(own.at(-1).end) - BigInt(own[0].start));
  }
  assert.match(home.ok('critical-path', ...rtosWithMap, '--tid', [...tids][0]), /The critical path of thread .*\nstate +total +share/);
});

test('a path without wake-ups says that it lacks them', () => {
  const home = new Home();
  const map = home.write('m.yaml', 'rules: [{ on: task_switch, emit: sched.switch, with: { cpu: core, next: to } }]');
  home.fails(0, /no_wakeups/, 'critical-path', `${root}/examples/rtos/trace`, '--map', map, '--tid', '1');
});

test('the path of a span crosses files', () => {
  const home = new Home();
  const span = (id, parentId, timestamp, duration) =>
    JSON.stringify([{ traceId: 'a'.repeat(16), id, parentId, name: 'op', timestamp, duration, localEndpoint: { serviceName: id[0] } }]);
  const [outer, inner] = ['b'.repeat(16), 'c'.repeat(16)];
  const files = [home.write('web.json', span(outer, undefined, 10, 100)), home.write('db.json', span(inner, outer, 30, 70))];
  const steps = home.rows('critical-path', ...files, '--span', outer);
  assert.deepEqual(steps.map((step) => `${step.service} ${step.duration}`), ['b 20000', 'c 70000', 'b 10000']);
  home.fails(1, /add a kernel trace/, 'critical-path', ...files, '--tid', '1');
  home.fails(2, /--tid N/, 'critical-path', ...files);
});
