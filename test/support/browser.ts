import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { type Browser, chromium, type Page } from 'playwright-core';

export const NO_BROWSER =
  'Chromium is not installed. Run `scripts/install-browser.sh`, or set TEST_CHROMIUM to its path.';

const NAMES = ['chromium', 'chromium-browser', 'google-chrome'];
const FOLDERS = (process.env.PATH ?? '').split(delimiter);

export const chromiumPath =
  process.env.TEST_CHROMIUM || NAMES.flatMap((name) => FOLDERS.map((folder) => join(folder, name))).find(existsSync);

export function launchBrowser(): Promise<Browser> {
  if (!chromiumPath) throw new Error(NO_BROWSER);
  return chromium.launch({ executablePath: chromiumPath, args: ['--disable-gpu', '--disable-quic'] });
}

export async function signIn(page: Page, url: string, token: string, name = ''): Promise<void> {
  await page.goto(url);
  await page.getByLabel('Token').first().fill(token);
  await page.getByLabel('Your name').fill(name);
  await page.keyboard.press('Enter');
  await page.getByRole('heading', { name: 'Overview' }).waitFor();
}
