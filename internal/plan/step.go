package plan

// Step is one action. Exactly one of its pointers is set.
type Step struct {
	Edit      *Edit      `json:"edit,omitempty"`
	Control   *Control   `json:"control,omitempty"`
	Test      *Test      `json:"test,omitempty"`
	Scale     *Scale     `json:"scale,omitempty"`
	SetField  *SetField  `json:"set_field,omitempty"`
	DeletePod *DeletePod `json:"delete_pod,omitempty"`
	Policy    *Policy    `json:"policy,omitempty"`
	Delete    *Delete    `json:"delete,omitempty"`
	Recreate  *Recreate  `json:"recreate,omitempty"`
	Await     *Await     `json:"await,omitempty"`
	Safeguard *Safeguard `json:"safeguard,omitempty"`
	MoveAside *MoveAside `json:"move_aside,omitempty"`
	PutBack   *PutBack   `json:"put_back,omitempty"`
	Sysctl    *Sysctl    `json:"sysctl,omitempty"`
	Run       *Run       `json:"run,omitempty"`
	Restore   *Restore   `json:"restore,omitempty"`
	Truncate  *Truncate  `json:"truncate,omitempty"`
	Rotate    *Rotate    `json:"rotate,omitempty"`
	Hold      *Hold      `json:"hold,omitempty"`
	Release   *Hold      `json:"release,omitempty"`
	Gate      *Gate      `json:"gate,omitempty"`
	Rebuild   *Rebuild   `json:"rebuild,omitempty"`
	Swap      *Swap      `json:"swap,omitempty"`
	Reset     *Reset     `json:"reset,omitempty"`
	Order     *Order     `json:"order,omitempty"`
	Own       *Own       `json:"own,omitempty"`
	Place     *Place     `json:"place,omitempty"`
	// BeforeUndo is set on a step that gives etcd other data. It copies that data before the step is undone.
	BeforeUndo *Safeguard `json:"before_undo,omitempty"`
	// Commits marks the point of no return: once this step may have acted, the plan has no undo.
	Commits bool `json:"commits,omitempty"`
	// Always marks a clean-up that runs even after an earlier step failed.
	Always bool `json:"always,omitempty"`
}

// Rereads reports whether the step only makes a program pick up its files again.
func (s Step) Rereads() bool {
	return s.Control != nil && s.Control.Rereads() || s.Run != nil && s.Run.Rereads
}

// Final reports whether the step changes something that no undo brings back.
func (s Step) Final() bool { return s.Commits || s.Truncate != nil || s.Run != nil && s.Run.Final() }

// Recovers reports whether it is one of the steps that work on etcd.
func (s Step) Recovers() bool {
	return s.Hold != nil || s.Release != nil || s.Gate != nil || s.Rebuild != nil || s.Swap != nil || s.Reset != nil || s.Order != nil || s.Own != nil || s.Place != nil
}

// Repeatable reports whether running it again does no harm, so that nobody need ask whether it happened.
func (s Step) Repeatable() bool {
	return s.Edit == nil && s.MoveAside == nil && s.Sysctl == nil && s.Object() == "" && (s.Run == nil || s.Run.Undo == nil)
}

// Files lists the host's files and directories that the step changes, as far as it can tell.
func (s Step) Files() []string {
	var files []string
	switch {
	case s.Edit != nil && s.Edit.File.Container == "":
		files = append(files, s.Edit.File.Path)
	case s.MoveAside != nil:
		files = append(files, s.MoveAside.Path)
	case s.PutBack != nil:
		files = append(files, s.PutBack.Path)
	case s.Truncate != nil:
		files = append(files, s.Truncate.Path)
	case s.Run != nil:
		files = append(files, s.Run.Keep...)
	case s.Restore != nil:
		for _, kept := range s.Restore.Files {
			files = append(files, kept.Path)
		}
	}
	return files
}
