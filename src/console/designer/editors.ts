import type { ComponentType } from 'react';
import type { SchemaKind } from '../../designer/protocol.js';
import { FileForm } from './forms/schema-form.js';
import { StaticCheckPanel } from './type/checks.js';
import { TryIt } from './type/try-it.js';
import { TypeBoard } from './type/type-board.js';
import { TypePanel } from './type/type-panel.js';
import { TryWorkflow } from './workflow/try-workflow.js';
import { WorkflowBoard } from './workflow/workflow-board.js';
import { WorkflowPanel } from './workflow/workflow-panel.js';

/** The parts that a kind of file is edited with. Each gets what it needs from `useDesign`. */
export interface Editor {
  /** The diagram. */
  readonly Board?: ComponentType;
  /** The form for what is selected. */
  readonly Panel: ComponentType;
  /** The tab "Try it", under the others. */
  readonly TryIt?: ComponentType;
}

export const EDITORS: Readonly<Record<SchemaKind, Editor>> = {
  type: { Board: TypeBoard, Panel: TypePanel, TryIt },
  steps: { Board: TypeBoard, Panel: TypePanel },
  workflow: { Board: WorkflowBoard, Panel: WorkflowPanel, TryIt: TryWorkflow },
  check: { Panel: StaticCheckPanel },
  test: { Panel: FileForm },
  settings: { Panel: FileForm },
};
