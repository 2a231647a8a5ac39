package node

import (
	"context"
	"maps"
	"net/http"
	"net/url"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const pageSize = "100"

// List gets a collection, a page at a time. Only what Item declares is kept.
func List[Item any](ctx context.Context, api *API, path string, query url.Values) ([]Item, error) {
	return pages[Item](ctx, api, request{method: http.MethodGet, path: path, query: query})
}

// ListMetadata has the server leave out all but each object's metadata.
func ListMetadata(ctx context.Context, api *API, path string) ([]metav1.PartialObjectMetadata, error) {
	const onlyMetadata = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,"
	return pages[metav1.PartialObjectMetadata](ctx, api,
		request{method: http.MethodGet, path: path, accept: onlyMetadata})
}

func pages[Item any](ctx context.Context, api *API, r request) (items []Item, err error) {
	query := url.Values{"limit": {pageSize}}
	maps.Copy(query, r.query)
	for r.query = query; ; {
		page, err := decoded[struct {
			Metadata metav1.ListMeta
			Items    []Item
		}](ctx, api, r)
		if err != nil {
			return nil, err
		}
		if items = append(items, page.Items...); page.Metadata.Continue == "" {
			return items, nil
		}
		query.Set("continue", page.Metadata.Continue)
		query.Del("resourceVersion") // the two may not be sent together
	}
}
