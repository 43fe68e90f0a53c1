import { expect, onTestFinished, test } from 'vitest';
import { temporaryFolder, writeFiles } from '../support/folder.js';
import { runCli } from '../support/rowgate.js';
import { blocksOf } from './pages.js';

/** The others need servers or a second terminal. The test of the package runs those of `dev`. */
const STANDS_ALONE = /^npx rowgate (init|validate|test|trace|eval) ?(.*)/;

test('the tutorial, followed in order, prints what it says', async () => {
  const cwd = temporaryFolder(onTestFinished);
  let printed = '';
  let outputs = 0;

  for (const { language, text, file, place } of blocksOf('docs/getting-started/tutorial.md')) {
    if (file) writeFiles(cwd, { [file]: text });
    if (language === 'text') {
      expect(printed, place).toContain(text);
      outputs++;
    }
    if (language !== 'sh') continue;

    for (const line of text.split('\n')) {
      const [, command, rest = ''] = STANDS_ALONE.exec(line) ?? [];
      if (!command) continue;

      const args = [...rest.matchAll(/'([^']*)'|\S+/g)].map(([word, quoted]) => quoted ?? word);
      const { stdout, stderr } = await runCli([command, ...args], { cwd });
      expect(stderr, place).toBe('');
      printed = stdout;
    }
  }
  expect(outputs).toBeGreaterThan(3);
}, 180_000);
