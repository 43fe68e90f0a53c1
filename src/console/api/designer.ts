import type { DesignerReads, FileText, RouteName, RouteRequest, RouteResult } from '../../designer/protocol.js';
import { get, send } from './client.js';

const READS: Record<keyof DesignerReads, true> = { files: true, open: true, reference: true };

const silence = () => '`rowgate dev` cannot be reached. Is it still running?';
const addressOf = (path: string) => `/definitions/${path.split('/').map(encodeURIComponent).join('/')}`;

export function callDesigner<Name extends RouteName>(
  name: Name,
  request: RouteRequest<Name>,
  signal?: AbortSignal,
): Promise<RouteResult<Name>> {
  if (name in READS) return get(`/designer/${name}?${new URLSearchParams(request as Record<string, string>)}`, signal);
  return send(`/designer/${name}`, { method: 'POST', body: JSON.stringify(request), signal: signal ?? null }, silence);
}

export function readDefinition(path: string): Promise<FileText> {
  return get(addressOf(path));
}

/** Fails with 409 if the file has changed since `version`. With null, the file must not exist yet. */
export function saveDefinition(path: string, text: string, version: string | null): Promise<FileText> {
  return send(addressOf(path), { method: 'PUT', body: JSON.stringify({ text, version }) }, silence);
}

export function deleteDefinition(path: string, version: string): Promise<object> {
  return send(addressOf(path), { method: 'DELETE', body: JSON.stringify({ version }) }, silence);
}
