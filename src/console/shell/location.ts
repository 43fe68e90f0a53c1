import { useSyncExternalStore } from 'react';

export type Params = Readonly<Record<string, string | undefined>>;

/** Every view has an address, so that it can be pasted into a chat. It is all after the #, which reaches no log. */
export function linkTo(page: string, params: Params = {}): string {
  const given = Object.entries(params).filter((entry): entry is [string, string] => Boolean(entry[1]));
  return given.length > 0 ? `#/${page}?${new URLSearchParams(given)}` : `#/${page}`;
}

export function goTo(page: string, params?: Params): void {
  location.hash = linkTo(page, params);
}

export function useLocation(): { page: string; params: Params } {
  const hash = useSyncExternalStore(subscribe, () => location.hash);
  const [, page = '', query = ''] = /^#\/([^?]*)\??(.*)/.exec(hash) ?? [];
  return { page, params: Object.fromEntries(new URLSearchParams(query)) };
}

function subscribe(onChange: () => void): () => void {
  addEventListener('hashchange', onChange);
  return () => removeEventListener('hashchange', onChange);
}
