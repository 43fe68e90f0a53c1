import { useQuery } from '@tanstack/react-query';
import { useEffect, useState } from 'react';
import type { FileEntry } from '../../designer/protocol.js';
import { callDesigner } from '../api/designer.js';
import { Loaded } from '../parts/states.js';
import type { Params } from '../shell/location.js';
import './designer.css';
import './forms/forms.css';
import { drafts, FileDraft } from './draft.js';
import { useDesigner, useFiles, useLast } from './queries.js';
import { FileList } from './shell/file-list.js';
import type { ListSwitch } from './shell/toolbar.js';
import { Welcome } from './shell/welcome.js';
import { Workspace } from './shell/workspace.js';

/** From this width on, the list of files fits beside the diagram, the form and the YAML. */
const WIDE_PX = 1600;

export default function DesignerPage({ file: path }: Params) {
  const files = useFiles();
  const [isListed, setListed] = useState(innerWidth >= WIDE_PX);

  return (
    <div className="designer">
      <Loaded query={files}>
        {({ files, isWritable }) => (
          <div className="designer-body">
            {(isListed || !path) && <FileList files={files} current={path} isWritable={isWritable} />}
            {path ? (
              <OpenFile key={path} path={path} files={files} list={{ isListed, setListed }} />
            ) : (
              <Welcome isWritable={isWritable} />
            )}
          </div>
        )}
      </Loaded>
    </div>
  );
}

interface OpenFileProps {
  readonly path: string;
  readonly files: readonly FileEntry[];
  readonly list: ListSwitch;
}

function OpenFile({ path, files, list }: OpenFileProps) {
  const edition = files.map(({ version }) => version).join();
  const reference = useDesigner('reference', {}, edition);
  const opened = useQuery({
    queryKey: ['designer', 'open', path],
    queryFn: async ({ signal }) => {
      const { text, version, isWritable, analysis } = await callDesigner('open', { path }, signal);
      const draft = drafts.get(path) ?? new FileDraft(path, { text, version }, isWritable);
      drafts.set(path, draft);
      return { draft, analyzed: { text, edition, analysis } };
    },
    gcTime: 0,
    staleTime: Infinity,
  });

  // A file that is deleted on disk stays open, so that its text can be saved again.
  const listed = files.find((file) => file.path === path);
  const file = useLast(listed);

  const draft = opened.data?.draft;
  const version = listed?.version;
  const { refetch } = opened;
  useEffect(() => {
    if (!draft || version === undefined) return;
    if (version === draft.saved.version && !draft.state.conflict) return;

    // A read that fails is made good by the next change, or by saving.
    draft.refresh(() => callDesigner('open', { path })).catch(() => {});
    if (!draft.isWritable) void refetch();
  }, [draft, path, version, refetch]);

  return (
    <div className="open-file">
      <Loaded query={opened}>
        {(open) => (
          <Loaded query={reference}>
            {(known) => file && <Workspace {...open} {...{ file, edition, list }} reference={known} isGone={!listed} />}
          </Loaded>
        )}
      </Loaded>
    </div>
  );
}
