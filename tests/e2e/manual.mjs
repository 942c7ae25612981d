// The pages of the manual, taken apart into blocks and commands.
import fs from 'node:fs';
import path from 'node:path';
import { root } from './sextant.mjs';

const below = (folder, name) => fs.readdirSync(path.join(root, folder)).map((entry) => path.join(folder, entry, name));

/** Each command of a block with the output shown for it, which only a `console` block has. */
function commandsOf(language, text) {
  const lines = text.replaceAll('\\\n', '').split('\n').slice(0, -1);
  if (language === 'sh') {
    return lines.filter((line) => line.trim()).map((line) => ({ line }));
  }
  const commands = [];
  for (const line of language === 'console' ? lines : []) {
    if (line.startsWith('$ ')) {
      commands.push({ line: line.slice(2), shown: [] });
    } else {
      commands.at(-1).shown.push(line);
    }
  }
  return commands;
}

export function parsePage(name, text) {
  const fenced = /^ *(?:```|~~~)(\w*).*\n([^]*?)^ *(?:```|~~~)$/gm;
  const blocks = [...text.matchAll(fenced)].map(([, language, body]) => ({
    language,
    body,
    commands: commandsOf(language, body),
  }));
  const prose = text.replaceAll(fenced, '');
  const spans = [...prose.matchAll(/(`+)(.+?)\1/gs)].map((match) => match[2].replaceAll(/\s+/g, ' ').trim());
  return { name, text, blocks, prose, spans };
}

export const pages = ['README.md', ...below('docs', ''), ...below('examples', 'README.md')]
  .filter((name) => name.endsWith('.md') && fs.existsSync(path.join(root, name)))
  .map((name) => parsePage(name, fs.readFileSync(path.join(root, name), 'utf8')));
