import { createServer, request, type Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import type { Browser, Page } from 'playwright-core';
import { afterAll, afterEach, beforeAll, expect } from 'vitest';
import { TOKEN } from '../admin/shop.js';
import { chromiumPath, launchBrowser, signIn } from '../support/browser.js';
import type { RunningWorker } from '../support/rowgate.js';

export const HAS_NO_BROWSER = !chromiumPath && process.env.CI !== 'true';
export const DESKTOP = { width: 1280, height: 900 };
const SUB_PATH = '/tools/rowgate';

/** Serves the worker under a sub-path, and nothing outside it. */
async function startProxy(target: string): Promise<Server> {
  const server = createServer((incoming, outgoing) => {
    const { url = '', method, headers } = incoming;
    if (!url.startsWith(`${SUB_PATH}/`)) return void outgoing.writeHead(404).end();

    const onward = request(target + url.slice(SUB_PATH.length), { method, headers }, (answer) =>
      answer.pipe(outgoing.writeHead(answer.statusCode ?? 502, answer.headers)),
    );
    incoming.pipe(onward.on('error', () => outgoing.destroy()));
  });
  await new Promise<void>((resolve) => server.listen(0, '127.0.0.1', resolve));
  return server;
}

/** One tab for the suite that calls this, signed in to the console behind a proxy. Any of its `faults` fails a test. */
export function useOperator(worker: () => RunningWorker) {
  const faults: string[] = [];
  let browser: Browser;
  let page: Page;
  let proxy: Server;
  let base: string;

  beforeAll(async () => {
    [browser, proxy] = await Promise.all([launchBrowser(), startProxy(worker().url)]);
    base = `http://127.0.0.1:${(proxy.address() as AddressInfo).port}${SUB_PATH}/`;
    page = await browser.newPage({ viewport: DESKTOP });
    page.on('pageerror', (error) => faults.push(error.message));
    page.on('console', (line) => /Content Security Policy|Trusted/.test(line.text()) && faults.push(line.text()));
    page.on('request', (each) => each.url().startsWith(base) || faults.push(each.url()));
    await signIn(page, base, TOKEN, 'Night shift');
  });
  afterEach(() => expect(faults.splice(0)).toEqual([]));
  afterAll(async () => {
    await browser?.close();
    proxy?.close();
  });

  /** As when the tab comes back into view, which spares the wait for the next refresh. */
  const refresh = () => page.evaluate(`dispatchEvent(new Event('visibilitychange'))`);
  const dialog = () => page.locator('dialog');

  return {
    faults,
    refresh,
    dialog,
    page: () => page,
    shows: (text: string | RegExp) => page.getByText(text).first().waitFor(),
    button: (name: string) => page.getByRole('button', { name, exact: true }),
    row: (name: string | RegExp) => page.getByRole('row', { name }),
    node: (name: string) => page.locator(`.node[data-name="${name}"]`),

    async open(address: string): Promise<void> {
      await page.goto(`${base}#/${address}`);
      await refresh();
    },

    async confirm(name: string): Promise<void> {
      await dialog().getByRole('button', { name, exact: true }).press('Enter');
      await dialog().waitFor({ state: 'detached' });
    },

    async retype(label: string, from: string, to: string): Promise<void> {
      const editor = page.getByLabel(label);
      await editor.fill((await editor.inputValue()).replace(from, to));
    },

    async signInWith(token: string): Promise<void> {
      await page.getByRole('button', { name: 'Sign out' }).press('Enter');
      await page.getByLabel('Your name').waitFor();
      await signIn(page, base, token);
    },
  };
}
