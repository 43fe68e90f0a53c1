import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll } from 'vitest';
import { TOKEN } from '../admin/shop.js';
import { type Files, temporaryFolder, writeFiles } from '../support/folder.js';
import { type RunningWorker, runCli, spawnWorker } from '../support/rowgate.js';
import { useOperator } from './operator.js';

/** `rowgate dev` on a config folder with these files, and one tab with its designer, for the suite that calls this. */
export function useAnalyst(files: Files) {
  const cwd = temporaryFolder(afterAll);
  const config = join(cwd, 'config');
  let dev: RunningWorker;

  beforeAll(async () => {
    writeFiles(config, files);
    dev = await spawnWorker(['dev'], { cwd, env: { ROWGATE_TOKEN: TOKEN } });
    await dev.untilReady();
  });
  afterAll(() => dev?.kill());

  const operator = useOperator(() => dev);
  const { page, button, dialog } = operator;
  const control = (label: string) =>
    page().getByLabel(label, { exact: true }).and(page().locator(':not(fieldset, section)'));
  const field = (label: string) => page().getByRole('group', { name: label, exact: true });

  return {
    ...operator,
    control,
    field,
    cli: (args: readonly string[], input = '') => runCli(args, { cwd, input }),
    read: (path: string) => readFileSync(join(config, path), 'utf8'),
    write: (path: string, text: string) => writeFiles(config, { [path]: text }),
    card: (name: string) => page().locator(`.step-card[data-name="${name}"]`),
    yaml: () =>
      control('YAML')
        .locator('.cm-line')
        .allTextContents()
        .then((lines) => lines.join('\n')),
    tab: (name: string) => page().locator('.tabs').getByRole('button', { name }).click(),
    choose: (label: string, option: string) => control(label).selectOption({ label: option }),

    async openFile(path: string): Promise<void> {
      await operator.open(`designer?file=${path}`);
      await page().locator('.toolbar').getByText(path).waitFor();
    },

    async addStep(place: string, operation: string): Promise<void> {
      await button(`Add a step ${place}`).click();
      await dialog()
        .getByRole('button', { name: new RegExp(`^${operation}`) })
        .click();
    },

    /** Takes an offer within a field, such as a column's. */
    add: (label: string, offer: string) =>
      field(label)
        .getByRole('button', { name: new RegExp(`^${offer}`) })
        .click(),

    /** Picks from the completions that are on show. */
    complete: (name: string) => page().locator('.cm-completionLabel').getByText(name, { exact: true }).click(),

    /** Replaces the text of a formula or of the sample. */
    async overtype(label: string, text: string): Promise<void> {
      await control(label).press('Control+a');
      await (text ? page().keyboard.insertText(text) : page().keyboard.press('Backspace'));
    },

    async rename(label: string, name: string): Promise<void> {
      await control(label).fill(name);
      await page().keyboard.press('Enter');
    },

    async save(): Promise<void> {
      await page().keyboard.press('Control+s');
      await button('Saved').waitFor();
    },
  };
}
