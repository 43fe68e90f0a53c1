import { useQuery } from '@tanstack/react-query';
import type { RunDetail } from '../../../admin/runs/find-runs.js';
import { perform } from '../../api/client.js';
import { REFRESH_MS } from '../../api/hooks.js';
import { useDesign } from '../design.js';

const WATCH_MS = 400;

/** The latest run of the open workflow, however it was started. */
export function useLatestRun(): RunDetail | undefined {
  const workflow = useDesign().file.name;

  const { data } = useQuery({
    queryKey: ['latestRun', workflow],
    async queryFn({ signal }) {
      const [run] = (await perform('listRuns', { workflow, limit: 1 }, signal)).runs;
      return run ? perform('showRun', { id: run.id }, signal) : null;
    },
    refetchInterval: ({ state }) => (state.data?.endedAt === null ? WATCH_MS : REFRESH_MS),
  });
  return data ?? undefined;
}
