// Limits on maps, expressions and XML analyses.
import assert from 'node:assert/strict';
import { Home } from '../sextant.mjs';
import { event, holdsUpTo, joined, keeps, nested, oneEvent, refuses, slow } from './kinds.mjs';

const checkMap = (home, text) => ['check', home.write('map.yaml', text)];
const rule = (more) => `rules: [{ on: e, emit: call.enter, ${more} }]`;
const checkTest = (home, test) => checkMap(home, rule(`with: { function: a }, if: '${test}'`));
const holds = (home, fields, test) => home.ok('events', '--count', oneEvent(home, fields), '--filter', test) === '1\n';
const suggest = (home, text) => home.ok('map', 'suggest', home.write('trace', text));

const xml = (home, content) => home.write('a.xml', `<tmfxml>${content}</tmfxml>`);
const checkXml = (home, content) => ['check', xml(home, content)];
const runXml = (home, content, events) => ['build', home.write('trace', joined(events, (n) => event(n, 'e', { n }))), '--xml', xml(home, content)];
const step = (type, value) => `<stateAttribute type="${type}" value="${value}"/>`;
const AT = step('constant', 'a');
const ONE = '<stateValue type="int" value="1"/>';
const change = (content) => `<stateChange>${content}</stateChange>`;
const provider = (changes, declarations = '', id = 'p') =>
  `<stateProvider id="${id}" version="1">${declarations}<eventHandler eventName="e">${changes}</eventHandler></stateProvider>`;
const script = (text, variables = '') => provider(change(`${AT}<stateValue type="script" value="${text}">${variables}</stateValue>`));
const pattern = (handler, { declarations = '', fsm = '', onward = 'event="never"' } = {}) => `<pattern id="p" version="1">${declarations}
  <patternHandler>${handler}<fsm id="f" ${fsm}><state id="idle"><transition event="e" target="open"/></state>
  <state id="open"><transition ${onward} target="done"/></state><final id="done"/></fsm></patternHandler></pattern>`;

export default {
  'A map': refuses(/limit of \d+ bytes/, (home, n) => checkMap(home, 'name: m\n#'.padEnd(n, 'x'))),
  'Nesting of a map': refuses(/nested deeper/, (home, n) => checkMap(home, rule(`with: { function: ${nested(n - 4, '[', 'a', ']')} }`))),
  'Rules of a map': refuses(/limit of \d+ rules/, (home, n) => checkMap(home, `rules:\n${'- { on: e, emit: call.exit }\n'.repeat(n)}`)),
  'Tables of a map': refuses(/limit of \d+ tables/, (home, n) => checkMap(home, `tables:\n${joined(n, (i) => `  t${i}: { 1: 2 }\n`)}`)),
  'Grouping levels in a rule': refuses(/limit of \d+ levels/, (home, n) => checkMap(home, rule(`with: { function: a }, group: { ${joined(n, (i) => `l${i}: a`, ', ')} }`))),
  'Events that `map suggest` reads': slow(holdsUpTo((home, n) => suggest(home, event(1, 'e').repeat(n - 1) + event(2, 'e', { latecomer: 1 })).includes('latecomer'), 0.05)),
  'Kinds of event that `map suggest` covers': keeps((home, n) => new Set(suggest(home, joined(n, (i) => event(i, `kind${i}`))).match(/kind\d+/g)).size),
  'An expression': refuses(/limit of \d+ bytes/, (home, n) => checkTest(home, `${'a == "'.padEnd(n - 1, 'x')}"`)),
  'Names in an expression': refuses(/limit of \d+ names/, (home, n) => checkTest(home, joined(n, (i) => `a${i}`, ' + '))),
  'Brackets in an expression': refuses(/nested deeper/, (home, n) => checkTest(home, nested(n - 1, '(', 'a', ')'))),
  'Operations in a row': refuses(/operations in a row/, (home, n) => checkTest(home, joined(n, () => 'a', ' + '))),
  'Operations in an expression': slow(refuses(/operations in a row, or \d+ in all/, (home, n) =>
    checkMap(home, rule(`with: { function: a, args: [${joined(n, () => 'a', ',')}] }`)), 0.001)),
  'Arguments of a function': refuses(/argument/, (home, n) => checkTest(home, `max(${joined(n, () => 'a', ', ')})`)),
  'Values that one evaluation builds': slow(holdsUpTo((home, n) => holds(home, { a: 'x'.repeat(n) }, 'present(upper(a))'), 0.01)),
  'Groups of a regular expression': refuses(/limit of \d+ groups/, (home, n) => checkTest(home, `a matches "${'(x)'.repeat(n)}"`)),
  'Steps of a regular expression on one text': (limit) => {
    // The first alternative fails after a number of steps that doubles with each letter.
    const finds = (letters) => holds(new Home(), { a: `${'x'.repeat(letters)}!` }, 'a matches "^(?:(x+)+$|x)"');
    const letters = Math.round(Math.log2(limit));
    assert.deepEqual([finds(letters - 3), finds(letters + 2)], [true, false]);
  },

  'An XML file': slow(refuses(/limit of \d+ bytes/, (home, n) => checkXml(home, provider(change(AT + ONE)).padEnd(n - '<tmfxml></tmfxml>'.length)))),
  'Analyses and views in a file': refuses(/analyses and views/, (home, n) => checkXml(home, joined(n, (i) => provider(change(AT + ONE), '', `p${i}`)))),
  'Call stacks on one analysis': refuses(/call stacks/, (home, n) => {
    const stack = (i) => `<callstack id="c${i}"><callstackGroup name="g"><level path="a/*"/></callstackGroup><analysis id="p"/></callstack>`;
    return checkXml(home, provider(change(AT + ONE)) + joined(n, stack));
  }),
  "Steps of an attribute's path": refuses(/a path may have/, (home, n) => checkXml(home, provider(change(AT.repeat(n) + ONE)))),
  'Locations and groups within each other': refuses(/nested references/, (home, n) => {
    const locations = joined(n + 1, (i) => `<location id="l${i}">${i > 0 ? step('location', `l${i - 1}`) : AT}</location>`);
    return checkXml(home, provider(change(AT + ONE), locations));
  }),
  'Steps of a declaration, with all that it refers to': refuses(/limit of \d+ steps/, (home, n) => {
    const query = (path) => `<stateAttribute type="query">${path}</stateAttribute>`;
    const location = (id, path) => `<location id="${id}">${path}</location>`;
    const thousand = location('thousand', query(AT.repeat(99)).repeat(10));
    return checkXml(home, provider(change(AT + ONE), thousand + location('all', query(step('location', 'thousand')).repeat(Math.round(n / 1000)))));
  }, 0.03),
  'Variables of a script': refuses(/variables/, (home, n) => checkXml(home, script('v0', joined(n, (i) => `<stateValue id="v${i}" type="int" value="1"/>`)))),
  'Nesting of a script': refuses(/nests too deeply/, (home, n) => checkXml(home, script(nested(n - 1, '(', '1', ')')))),
  'Fields of a segment': refuses(/a segment may have/, (home, n) => {
    const fields = joined(n, (i) => `<segField name="f${i}" type="long" value="1"/>`);
    return checkXml(home, pattern(`<action id="a"><segment><segType segName="s"/><segContent>${fields}</segContent></segment></action>`));
  }),
  'Stored fields of a pattern': refuses(/may store at most/, (home, n) => checkXml(home, pattern('', { declarations: joined(n, (i) => `<storedField id="f${i}"/>`) }))),
  'Values on a stack': slow(refuses(/does anything pop it/, (home, n) => runXml(home, provider(change(`${AT}<stateValue type="int" value="1" stack="push"/>`)), n))),
  'Open scenarios of an fsm': slow(refuses(/open scenarios; give/, (home, n) => runXml(home, pattern(''), n), 0.0001)),
  'Tries of scenarios': slow(refuses(/limit of trying/, (home, n) => {
    // With one more open scenario at each of e events, there are e² / 2 tries.
    const events = Math.round(1000 + Math.sqrt(1000 ** 2 + 2 * n));
    const never = `<test id="t"><if><condition operator="lt"><field name="n"/><stateValue type="long" value="0"/></condition></if></test>`;
    return runXml(home, pattern(never, { onward: 'event="e" cond="t"' }), events);
  }, 0.1)),
  'Changes that wait for their `futureTime`': slow(refuses(/wait for their futureTime/, (home, n) =>
    runXml(home, provider(change(`${AT}${ONE}<futureTime type="long" value="1000000000"/>`)), n))),
  'Attributes with a value at one time': slow(refuses(/attributes with a value/, (home, n) => {
    const changes = joined(63, (i) => change(step('eventField', 'n') + step('constant', i) + ONE));
    return runXml(home, provider(changes), Math.round(n / 64));
  }, 0.001)),
};
