import { v7 } from 'uuid';

/** Ids that rise with time join the end of Postgres's index of them, where random ones each touch a page of their own. */
export function newMessageId(): string {
  return v7();
}
