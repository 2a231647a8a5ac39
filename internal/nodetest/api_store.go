package nodetest

import (
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"k8s-wizard/internal/facts"
)

// PutJSON stores an object as it is written, under a new resourceVersion.
func (a *API) PutJSON(at, object string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.version++
	stored, err := facts.Field{"metadata", "resourceVersion"}.Set(json.RawMessage(object),
		strconv.Quote(strconv.Itoa(a.version)), nil)
	a.n.check(err)
	a.objects[at] = stored
}

// Stored decodes an object; it is zero if there is none.
func Stored[Object any](a *API, at string) (object Object) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if content := a.objects[at]; content != nil {
		a.n.check(json.Unmarshal(content, &object))
	}
	return object
}

// OnWrite plays a controller: react runs after each write that a client makes.
func (a *API) OnWrite(react func(method, path string)) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.onWrite = append(a.onWrite, react)
}

// Page makes every list come in pages of that size.
func (a *API) Page(size int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.pageSize = size
}

// write insists on the preconditions that a real server only honours.
func (a *API) write(w http.ResponseWriter, r *http.Request, stored json.RawMessage) {
	body, _ := io.ReadAll(r.Body)
	var was metav1.PartialObjectMetadata
	var sent struct {
		Metadata      metav1.ObjectMeta
		Preconditions struct{ UID string }
		DeleteOptions struct{ Preconditions struct{ UID string } }
	}
	_, _ = json.Unmarshal(stored, &was), json.Unmarshal(body, &sent) // what is absent stays zero
	at := r.URL.Path
	switch {
	case r.URL.Query().Has("dryRun"):
		Refuse(w, http.StatusMethodNotAllowed, "the stand-in takes no such write")
		return
	case r.Method == http.MethodPost && path.Base(at) == "eviction":
		if at = path.Dir(at); sent.DeleteOptions.Preconditions.UID != string(Stored[metav1.PartialObjectMetadata](a,
			at).UID) {
			Refuse(w, http.StatusConflict, "the pod has another UID")
			return
		}
		a.Delete(at)
	case r.Method == http.MethodPost:
		at = path.Join(at, sent.Metadata.Name)
		a.PutJSON(at, string(body))
	case stored == nil:
		Refuse(w, http.StatusNotFound, at+" not found")
		return
	case r.Method == http.MethodPut && sent.Metadata.ResourceVersion == was.ResourceVersion:
		a.PutJSON(at, string(body))
	case r.Method == http.MethodDelete && sent.Preconditions.UID == string(was.UID):
		a.Delete(at)
	case r.Method != http.MethodPatch: // only a controller is ever patched, to wake it
		Refuse(w, http.StatusConflict, "the object has been modified")
		return
	}
	a.mu.Lock()
	reactions := slices.Clone(a.onWrite)
	a.mu.Unlock()
	for _, react := range reactions {
		react(r.Method, at)
	}
	reply(w, http.StatusOK, metav1.Status{Status: metav1.StatusSuccess})
}

func (a *API) list(w http.ResponseWriter, at string, query url.Values) {
	selector, err := labels.Parse(query.Get("labelSelector"))
	if err != nil {
		Refuse(w, http.StatusBadRequest, err.Error())
		return
	}
	var list struct {
		Metadata metav1.ListMeta   `json:"metadata"`
		Items    []json.RawMessage `json:"items"`
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, key := range slices.Sorted(maps.Keys(a.objects)) {
		dir := path.Dir(key)
		if key < query.Get("continue") || dir != at && namespaced.ReplaceAllString(dir, "/") != at {
			continue
		}
		var item struct {
			Metadata       metav1.ObjectMeta
			InvolvedObject struct{ Name string }
		}
		a.n.check(json.Unmarshal(a.objects[key], &item))
		_, involved, _ := strings.Cut(query.Get("fieldSelector"), "involvedObject.name=")
		if !selector.Matches(labels.Set(item.Metadata.Labels)) || involved != item.InvolvedObject.Name {
			continue
		}
		if a.pageSize > 0 && len(list.Items) == a.pageSize {
			list.Metadata.Continue = key
			break
		}
		list.Items = append(list.Items, a.objects[key])
	}
	reply(w, http.StatusOK, list)
}
