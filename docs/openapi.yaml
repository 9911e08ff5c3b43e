openapi: 3.1.0
info:
  title: scoring-proxy
  version: v1
  description: |
    The HTTP routes of scoring-proxy, over HTTP/1.1 or HTTP/2. The gRPC API is in proto/.

    An unknown path gets 404, and a wrong method 405 with `Allow`. Each GET route also takes HEAD.
    Answers may gain fields. The fleet's routes also take camelCase names in a request.
servers:
  - url: http://127.0.0.1:8080
    description: --listen
security:
  - key: []

paths:
  /api/v1/evaluate/clusters:
    post:
      operationId: evaluateClusters
      summary: Rank a set of clusters
      description: |
        The cluster-scheduler's own route, behind the cache. Order, repeats and spacing make no
        difference. A request with fields other than these is forwarded whole and is not cached.
      parameters:
        - name: Cache-Control
          in: header
          description: |
            With `max-age=SECONDS`, an older answer is fetched again while the call waits. If the
            scheduler then fails, the old answer is still served as stale.
          schema: {type: string}
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [candidates]
              properties:
                candidates:
                  type: array
                  minItems: 1
                  maxItems: 1000
                  items: {$ref: "#/components/schemas/Candidate"}
            example:
              candidates:
                - name: ocpv05
                - {name: ocpv06, handle_name: guid-7k2xq, handle_namespace: poolboy}
                - name: cluster-x9d4m
      responses:
        "200":
          description: The scheduler's answer, with any fields of its own that are not listed here.
          headers:
            X-Cache:
              required: true
              description: STALE is past its TTL, while it is refreshed or the scheduler fails.
              schema: {enum: [MISS, HIT, STALE]}
            Age:
              required: true
              description: Seconds since the scheduler gave the answer.
              schema: {type: integer, minimum: 0}
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Ranking"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/NoKey"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "429": {$ref: "#/components/responses/RateLimited"}
        "501": {$ref: "#/components/responses/TurnedOff"}
        "502": {$ref: "#/components/responses/SchedulerFailed"}
        "503": {$ref: "#/components/responses/HeldBack"}
        "504": {$ref: "#/components/responses/SchedulerSlow"}

  /api/v1/evaluate/controllers:
    post:
      operationId: evaluateControllers
      summary: Pass a request to the scheduler's second route
      description: The body must be JSON. It alone is forwarded, as it is, and nothing is cached.
      requestBody:
        required: true
        content:
          application/json:
            schema: {type: object}
            example:
              labels: {region: east}
      responses:
        "200":
          description: The scheduler's answer.
          content:
            application/json:
              schema: {type: object}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/NoKey"}
        "404": {$ref: "#/components/responses/NotFound"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "429": {$ref: "#/components/responses/RateLimited"}
        "501": {$ref: "#/components/responses/TurnedOff"}
        "502": {$ref: "#/components/responses/SchedulerFailed"}
        "503": {$ref: "#/components/responses/HeldBack"}
        "504": {$ref: "#/components/responses/SchedulerSlow"}

  /api/v1/rankings:
    get:
      operationId: listRankings
      summary: List what the cache holds
      description: It never calls the scheduler.
      parameters:
        - name: cluster
          in: query
          description: Only the sets that hold this cluster.
          schema: {type: string}
        - name: page_size
          in: query
          description: The most to return; 100 when 0, and never more than 1,000.
          schema: {type: integer, minimum: 0}
        - name: page_token
          in: query
          description: The next_page_token of the page before.
          schema: {type: string}
      responses:
        "200":
          description: One page.
          content:
            application/json:
              schema:
                type: object
                required: [rankings]
                properties:
                  rankings:
                    type: array
                    items: {$ref: "#/components/schemas/CachedRanking"}
                  next_page_token:
                    type: string
                    description: Absent on the last page.
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/NoKey"}

  /api/v1/clusters:
    get:
      operationId: listClusters
      tags: [fleet]
      summary: List every known cluster, best first
      description: It succeeds while the scheduler is down, with no scores unless they are cached.
      responses:
        "200":
          description: The fleet. Clusters with no score come last, by name.
          content:
            application/json:
              schema:
                type: object
                required: [clusters]
                properties:
                  clusters:
                    type: array
                    items: {$ref: "#/components/schemas/Cluster"}
                  cache: {$ref: "#/components/schemas/CacheInfo"}
                  ranking_error: {type: string, description: Why there is no ranking.}
                  capacity_error:
                    type: string
                    description: What is wrong with the capacity file or its Prometheus.
        "401": {$ref: "#/components/responses/NoKey"}

  /api/v1/drains/{cluster}:
    put:
      operationId: drain
      tags: [fleet]
      summary: Exclude a cluster from every ranking and placement
      description: Needs an admin key. It answers once the drain is stored. A repeat replaces it.
      parameters: &cluster
        - {name: cluster, in: path, required: true, schema: {type: string, maxLength: 253}}
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                reason: {type: string}
                duration: {type: string, description: Without it the drain has no end.}
                force: {type: boolean, default: false, description: Accepts an unknown name.}
            example: {reason: upgrade, duration: 2h}
      responses:
        "200":
          description: The drain that is now in force.
          content:
            application/json:
              schema:
                type: object
                required: [cluster, drain, persistent]
                properties:
                  cluster: {type: string}
                  drain: {$ref: "#/components/schemas/Drain"}
                  persistent: {type: boolean, description: False with --state memory.}
                  warning: {type: string}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/NoKey"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404":
          description: The proxy does not know the cluster. The detail has the nearest name.
          content: &plain-error
            application/json:
              schema: {$ref: "#/components/schemas/Error"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "429":
          description: There are too many drains.
          content: *plain-error
        "503": &not-stored
          description: The change could not be stored.
          content: *plain-error
    delete:
      operationId: undrain
      tags: [fleet]
      summary: End a drain
      description: Needs an admin key.
      parameters: *cluster
      responses:
        "200":
          description: What was done.
          content:
            application/json:
              schema:
                type: object
                required: [cluster, removed]
                properties:
                  cluster: {type: string}
                  removed: {type: boolean, description: Whether there was a drain to end.}
                  warning:
                    type: string
                    description: Such as that the overrides file still drains it.
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/NoKey"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "503": *not-stored

  /api/v1/placements:
    get:
      operationId: listPlacements
      tags: [fleet]
      summary: List who holds what, where, and until when
      responses:
        "200":
          description: Every reservation that is live or booked. Those that end soonest come first.
          content:
            application/json:
              schema:
                type: object
                required: [placements]
                properties:
                  placements:
                    type: array
                    items: {$ref: "#/components/schemas/Placement"}
        "401": {$ref: "#/components/responses/NoKey"}
    post:
      operationId: place
      tags: [fleet]
      summary: Choose a cluster for new work, and reserve its load
      description: It answers once that is stored. A key marked `read` may make only dry runs.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                resources:
                  type: object
                  description: |
                    The size of the work, as Kubernetes quantities or numbers. Required, unless
                    `pool` or `booking` gives it.
                  maxProperties: 16
                  additionalProperties: {type: [string, number]}
                candidates:
                  type: array
                  description: The clusters to choose from. Empty means all.
                  maxItems: 1000
                  items: {$ref: "#/components/schemas/Candidate"}
                require_labels: {$ref: "#/components/schemas/Labels"}
                prefer_labels: {$ref: "#/components/schemas/Labels"}
                request_id:
                  type: string
                  maxLength: 253
                  description: |
                    While its reservation lasts, a repeat gets the same placement. A repeat that
                    asks for other work gets 400.
                hold:
                  type: string
                  description: |
                    How long to reserve the load. Without it, the load counts against limits only
                    until the figures should show the work.
                parts:
                  type: integer
                  minimum: 1
                  description: The work is this many equal pods or VMs, and each needs a node.
                tolerations:
                  type: array
                  description: The keys of taints that the work tolerates.
                  items: {type: string}
                strategy:
                  enum: [level, most_copies]
                  default: level
                  description: The least loaded cluster, or the one that could take the most more.
                exclude:
                  type: array
                  description: The names of clusters to leave out.
                  items: {type: string}
                count: {type: integer, minimum: 1, description: "This many of it, all or none."}
                start:
                  type: string
                  format: date-time
                  description: A time in the future. The room is booked from then, for `hold`.
                lifetime:
                  type: string
                  default: 8h
                  description: How long the work will run, to keep it clear of bookings.
                booking:
                  type: string
                  description: The id of a placement with a `count`. Takes one seat of it.
                pool:
                  type: string
                  description: NAMESPACE/NAME. The work is a new handle for that ResourcePool.
                dry_run: {type: boolean, default: false, description: Reserves nothing.}
            example:
              resources: {cpu: "16", memory: 64Gi}
              prefer_labels: {gpu: "true"}
              hold: 10m
      responses:
        "200":
          description: Where the work should go.
          content:
            application/json:
              schema:
                type: object
                required: [cluster, id, alternatives, rejected]
                properties:
                  cluster: {type: string}
                  id: {type: string, description: The reservation. Empty for a dry run.}
                  expires_at: {type: string, format: date-time}
                  alternatives:
                    type: array
                    description: The other clusters that fit, best first.
                    items: {type: string}
                  rejected: {$ref: "#/components/schemas/Rejected"}
                  fits_node:
                    type: boolean
                    description: Each part has a node with room. Absent if nodes are not known.
                  clusters: {$ref: "#/components/schemas/ClusterCounts"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/NoKey"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404":
          description: The booking or the pool is not known.
          content: *plain-error
        "409":
          description: No cluster fits, or the booking is used up.
          content:
            application/json:
              schema:
                type: object
                required: [detail]
                properties:
                  detail: {type: string}
                  rejected: {$ref: "#/components/schemas/Rejected"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "429":
          description: The key, or the proxy, holds too many reservations.
          content: *plain-error
        "501": {$ref: "#/components/responses/TurnedOff"}
        "503":
          description: It could not be stored, or an outage leaves no cluster to choose.
          content: *plain-error

  /api/v1/placements/{id}:
    patch:
      operationId: setHold
      tags: [fleet]
      summary: Set the time that a reservation has left
      description: Needs the key that placed it, or an admin key.
      parameters: &id
        - {name: id, in: path, required: true, schema: {type: string}}
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [hold]
              additionalProperties: false
              properties:
                hold:
                  type: string
                  description: With 0s, the work has started, so the next figures end it.
            example: {hold: 2h}
      responses:
        "200":
          description: The reservation as it now stands.
          content:
            application/json:
              schema:
                type: object
                required: [id, cluster, expires_at]
                properties:
                  id: {type: string}
                  cluster: {type: string}
                  expires_at: {type: string, format: date-time}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/NoKey"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": &no-reservation
          description: No reservation has this id. It may have ended already.
          content: *plain-error
        "409":
          description: The longer hold would take a booking's room.
          content: *plain-error
        "413": {$ref: "#/components/responses/TooLarge"}
        "503": *not-stored
    delete:
      operationId: release
      tags: [fleet]
      summary: End a reservation
      description: Needs the key that placed it, or an admin key.
      parameters: *id
      responses:
        "200":
          description: The cluster that it was on.
          content:
            application/json:
              schema:
                type: object
                required: [cluster]
                properties:
                  cluster: {type: string}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/NoKey"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": *no-reservation
        "503": *not-stored

  /api/v1/reports:
    post:
      operationId: report
      tags: [fleet]
      summary: Say what Poolboy has promised
      description: |
        scoring-controller sends this. Each report is whole, and replaces the last of that key and
        reporter. ReportRequest in proto/ describes the fields.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                reporter: {type: string}
                lifetime: {type: string, default: 90s}
                clusters: {type: array, items: {type: object}}
                pools: {type: array, items: {type: object}}
                handles: {type: array, items: {type: object}}
            example:
              reporter: poolboy
              clusters:
                - {name: ocpv05, committed: {cpu: 32}}
              pools:
                - {name: poolboy/lab, claim: {cpu: 16}, waiting: [{name: ocpv06, count: 3}]}
      responses:
        "200":
          description: It is stored.
          content:
            application/json:
              schema: {type: object}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/NoKey"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "429":
          description: Too many reporters, or the report does not fit in the store.
          content: *plain-error
        "503": *not-stored

  /api/v1/victims:
    post:
      operationId: filterVictims
      summary: Say which pods may be evicted within their disruption budgets
      description: The answer reserves nothing, so the Eviction API may still refuse a victim.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [action]
              additionalProperties: false
              properties:
                action:
                  enum: [reclaim, preempt, shuffle, ACTION_RECLAIM, ACTION_PREEMPT, ACTION_SHUFFLE]
                pods:
                  type: array
                  description: In the order of eviction. Earlier pods spend a budget first.
                  maxItems: 50000
                  items: {$ref: "#/components/schemas/Pod"}
            example:
              action: preempt
              pods:
                - {namespace: shop, name: web-0, labels: {app: web}}
                - {namespace: shop, name: job-0, phase: Running, ready: false, deleting: false}
      responses:
        "200":
          description: The pods as they were sent, split in two and still in order.
          content:
            application/json:
              schema:
                type: object
                required: [victims, protected, filtered]
                properties:
                  victims:
                    type: array
                    items: {$ref: "#/components/schemas/Pod"}
                  protected:
                    type: array
                    items:
                      type: object
                      required: [pod, budget, reason]
                      properties:
                        pod: {$ref: "#/components/schemas/Pod"}
                        budget: {type: string}
                        reason:
                          type: string
                          description: A word that programs may branch on. More may be added.
                          examples:
                            - budget_exhausted
                            - budget_outdated
                            - budget_backlogged
                            - budget_invalid
                            - multiple_budgets
                  filtered:
                    type: boolean
                    description: False when the filter is off for this action, so every pod may go.
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/NoKey"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "501": {$ref: "#/components/responses/TurnedOff"}
        "503": {$ref: "#/components/responses/HeldBack"}

  /volcano/preemptable:
    servers: &extender
      - url: http://{address}
        description: --extender-listen
        variables:
          address: {default: "127.0.0.1:8888"}
    post:
      operationId: volcanoPreemptable
      summary: Volcano's extender verb for preempt
      security: []
      requestBody: {$ref: "#/components/requestBodies/Volcano"}
      responses: &volcano
        "200":
          description: The tasks that may go, each exactly as it was sent.
          content:
            application/json:
              schema:
                type: object
                required: [status, victims]
                properties:
                  status: {const: 1}
                  victims:
                    type: array
                    items: {$ref: "#/components/schemas/VolcanoTask"}
        "400": {$ref: "#/components/responses/Invalid"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "503": {$ref: "#/components/responses/HeldBack"}

  /volcano/reclaimable:
    servers: *extender
    post:
      operationId: volcanoReclaimable
      summary: Volcano's extender verb for reclaim
      security: []
      requestBody: {$ref: "#/components/requestBodies/Volcano"}
      responses: *volcano

  /kube-scheduler/preempt:
    servers: *extender
    post:
      operationId: kubeSchedulerPreempt
      summary: kube-scheduler's preemptVerb, with nodeCacheCapable false
      security: []
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [NodeNameToVictims]
              properties:
                NodeNameToVictims:
                  type: [object, "null"]
                  additionalProperties:
                    type: object
                    required: [Pods]
                    properties:
                      Pods:
                        type: [array, "null"]
                        items: {$ref: "#/components/schemas/KubernetesPod"}
            example:
              NodeNameToVictims:
                node-1:
                  Pods:
                    - metadata: {namespace: shop, name: job-0, uid: 6f1c2a}
      responses:
        "200":
          description: The nodes on which every victim may go. The others are left out.
          content:
            application/json:
              schema:
                type: object
                required: [NodeNameToMetaVictims]
                properties:
                  NodeNameToMetaVictims:
                    type: object
                    additionalProperties:
                      type: object
                      required: [Pods, NumPDBViolations]
                      properties:
                        NumPDBViolations: {const: 0}
                        Pods:
                          type: array
                          items:
                            type: object
                            required: [UID]
                            properties:
                              UID: {type: string}
        "400": {$ref: "#/components/responses/Invalid"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "503": {$ref: "#/components/responses/HeldBack"}

  /healthz:
    servers: &admin
      - url: http://127.0.0.1:9090
        description: --admin-listen
    get:
      operationId: health
      summary: Whether the process is alive
      security: []
      responses:
        "200": {$ref: "#/components/responses/Text"}

  /readyz:
    servers: *admin
    get:
      operationId: readiness
      summary: Whether to send it calls
      description: It does not depend on the scheduler, since the cache can answer without one.
      security: []
      responses:
        "200": {$ref: "#/components/responses/Text"}
        "503":
          description: It has yet to read its drains and first figures, or is shutting down.
          content:
            text/plain: {}

  /metrics:
    servers: *admin
    get:
      operationId: metrics
      summary: Prometheus metrics
      security: [{}, {password: []}]
      responses:
        "200": {$ref: "#/components/responses/Text"}
        "401": {$ref: "#/components/responses/NoPassword"}

  /:
    servers: *admin
    get:
      operationId: status
      summary: The status page
      security: [{}, {password: []}]
      responses:
        "200":
          description: A page for people.
          content:
            text/html: {}
        "401": {$ref: "#/components/responses/NoPassword"}

components:
  securitySchemes:
    key:
      type: apiKey
      in: header
      name: X-API-Key
      description: A key from --api-keys-file. Without that file, none is needed.
    password:
      type: http
      scheme: basic
      description: METRICS_USERNAME and METRICS_PASSWORD, when the password is set.

  requestBodies:
    Volcano:
      required: true
      content:
        application/json:
          schema:
            type: object
            required: [evictees]
            properties:
              evictor: {type: object, description: Ignored.}
              evictees:
                type: [array, "null"]
                items: {$ref: "#/components/schemas/VolcanoTask"}
          example:
            evictees:
              - Pod:
                  metadata: {namespace: shop, name: job-0}

  responses:
    Text:
      description: Plain text.
      content:
        text/plain: {}
    Invalid:
      description: The request is malformed or past a limit, or the scheduler finds it invalid.
      content: &error
        application/json:
          schema: {$ref: "#/components/schemas/Error"}
    NoKey:
      description: The key is missing or wrong.
      content: *error
    Forbidden:
      description: The key may not do this.
      content: *error
    NoPassword:
      description: The user name or the password is missing or wrong.
      content: *error
    TooLarge:
      description: The body is over 1 MiB, or 16 MiB on the extender routes.
      content: *error
    RateLimited:
      description: The key has spent its --rate-limit.
      headers: &retry
        Retry-After:
          required: true
          description: Seconds to wait.
          schema: {type: integer, minimum: 0}
      content: *error
    NotFound:
      description: The scheduler answered 404.
      content: *error
    TurnedOff:
      description: The proxy was not started with the setting that this route needs.
      content: *error
    SchedulerFailed:
      description: The scheduler is down, refuses our key or answers nonsense; nothing is cached.
      content: *error
    HeldBack:
      description: |
        The circuit breaker or a back-off is holding calls to the scheduler back, or the proxy has
        no current list of budgets.
      headers: *retry
      content: *error
    SchedulerSlow:
      description: The scheduler took longer than --scheduler-timeout; nothing is cached.
      content: *error

  schemas:
    Error:
      type: object
      required: [detail]
      properties:
        detail: {type: string, description: "The cause, for people."}

    Candidate:
      type: object
      description: Each text has at most 253 bytes. The handle fields are part of the cache key.
      required: [name]
      properties:
        name: {type: string, minLength: 1, maxLength: 253}
        handle_name: {type: [string, "null"], maxLength: 253}
        handle_namespace: {type: [string, "null"], maxLength: 253}

    Row:
      type: object
      required: [name]
      properties:
        name: {type: string}
        handle_name: {type: [string, "null"]}
        handle_namespace: {type: [string, "null"]}
        score:
          type: [number, "null"]
          description: From 0 to 100, relative to the set. A ranked row always has one.
        scores:
          type: [object, "null"]
          description: The parts of the score, such as cpu and memory.
          additionalProperties: {type: [number, "null"]}
        eligible: {type: [boolean, "null"]}
        ineligibility_reason:
          type: [string, "null"]
          description: Free text. Do not branch on it.

    Ranking:
      type: object
      properties:
        ranked:
          type: [array, "null"]
          description: Best first.
          items: {$ref: "#/components/schemas/Row"}
        excluded:
          type: [array, "null"]
          items: {$ref: "#/components/schemas/Row"}
        strategy: {type: [string, "null"]}
        generated_at: {type: [string, "null"], format: date-time}
        observed_at:
          type: string
          format: date-time
          description: When the oldest load behind the ranked rows was measured. Built-in only.

    CachedRanking:
      type: object
      required: [candidates, response, cache]
      properties:
        candidates:
          type: array
          description: Sorted, and without repeats.
          items: {$ref: "#/components/schemas/Candidate"}
        response: {$ref: "#/components/schemas/Ranking"}
        cache: {$ref: "#/components/schemas/CacheInfo"}

    CacheInfo:
      type: object
      required: [state, fetched_at, age_seconds]
      properties:
        state: {enum: [HIT, STALE]}
        fetched_at: {type: string, format: date-time}
        age_seconds: {type: integer, minimum: 0}

    Labels:
      type: object
      maxProperties: 64
      additionalProperties: {type: string}

    Cluster:
      type: object
      description: A field that the proxy does not know, or that has nothing to say, is left out.
      required: [name]
      properties:
        name: {type: string}
        score: {type: number, description: From one ranking of the whole fleet.}
        eligible: {type: boolean}
        ineligibility_reason: {type: string, description: Free text. Do not branch on it.}
        labels: {$ref: "#/components/schemas/Labels"}
        observed_at: {type: string, format: date-time, description: When its load was measured.}
        figures_error: {type: string, description: Why its figures are missing or too old.}
        figures_warning: {type: string, description: Why they may not be current or whole.}
        figures_stale:
          type: boolean
          description: The last poll had no figures for it, so it goes after those that have some.
        missing_series:
          type: array
          description: The series that its preset would use, and that it lacks.
          items: {type: string}
        nodes:
          type: object
          description: Absent where its nodes are not known.
          required: [usable, left_out]
          properties:
            usable: {type: integer, description: How many ordinary work can use.}
            left_out:
              type: array
              items:
                type: object
                required: [reason, count, names]
                properties:
                  reason: {type: string, description: Free text. Do not branch on it.}
                  count: {type: integer}
                  names: {type: array, description: Of the first three., items: {type: string}}
        largest_work: {$ref: "#/components/schemas/Size"}
        placement_error: {type: string, description: Why Place would refuse all ordinary work here.}
        resources:
          type: object
          description: Amounts are cores for cpu, bytes for memory, and otherwise counts.
          additionalProperties:
            type: object
            required: [reserved, committed, limit]
            properties:
              capacity: {type: number}
              used: {type: number}
              reserved: {type: number, description: By placements that `used` may not show yet.}
              limit: {type: number, description: The percentage past which nothing is placed.}
              committed: {type: number, description: "By Poolboy, and not shown in `used`."}
              optional: {type: boolean, description: It counts only for work that asks for it.}
        drain: {$ref: "#/components/schemas/Drain"}

    Drain:
      type: object
      properties:
        reason: {type: string}
        by: {type: string, description: The key's name. Empty for the overrides file.}
        since: {type: string, format: date-time}
        until: {type: string, format: date-time, description: Absent if it has no end.}

    Size:
      type: object
      description: One piece of work, in cores for cpu, bytes for memory, and otherwise counts.
      additionalProperties: {type: number}

    ClusterCounts:
      type: array
      description: With a `count`, how many are on each cluster.
      items:
        type: object
        required: [name, count]
        properties:
          name: {type: string}
          count: {type: integer}

    Placement:
      type: object
      required: [id, cluster, owner, expires_at]
      properties:
        id: {type: string}
        cluster: {type: string}
        owner: {type: string, description: The name of the key that placed it.}
        request_id: {type: string}
        resources: {$ref: "#/components/schemas/Size"}
        start: {type: string, format: date-time, description: When a booking begins.}
        expires_at: {type: string, format: date-time}
        count: {type: integer, description: "As it was asked for, or 0."}
        clusters:
          $ref: "#/components/schemas/ClusterCounts"
          description: The seats that have not been taken.
        booking: {type: string, description: The placement whose seat this is.}
        pool: {type: string}
        fit_error: {type: string, description: Why a booking no longer fits.}

    Rejected:
      type: array
      description: The clusters that cannot take the work, by name.
      items:
        type: object
        required: [name, reason]
        properties:
          name: {type: string}
          reason: {type: string, description: Free text. Do not branch on it.}

    Pod:
      type: object
      required: [namespace, name]
      additionalProperties: false
      properties:
        namespace: {type: string}
        name: {type: string}
        labels:
          type: object
          description: All of them. One that is left out can hide the pod from its budget.
          additionalProperties: {type: string}
        phase:
          type: string
          description: Pending, Running, Succeeded, Failed or Unknown; or POD_PHASE_RUNNING and so on.
          default: Running
        ready: {type: boolean, default: true}
        deleting: {type: boolean, default: false}

    KubernetesPod:
      type: object
      description: A v1 Pod.
      required: [metadata]
      properties:
        metadata: {type: object}

    VolcanoTask:
      type: object
      required: [Pod]
      properties:
        Pod: {$ref: "#/components/schemas/KubernetesPod"}
