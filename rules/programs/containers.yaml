# Containers and clusters. Looking at the daemon or cluster that is configured is harmless; naming another is not.

docker podman nerdctl:
  # Groups alone can make a command: `podman system service` starts a server.
  does: exec outside
  info: -v
  groups: container image system context service node stack
  commands:
    ps ls list images:
      flags: &looking -aqslt -fn? --all --quiet --size --latest --filter= --format= --no-* --digests --follow --tail= --since= --until= --timestamps --details --type= --last= -v
      operands: text
      when: {-q --quiet: prints-name, --format=: reshapes}
    info version logs stats history port diff df show: {flags: *looking, operands: text}
    top: {operands: text ps}
    inspect: {does: private, flags: -s --type=, operands: text, when: {-f=template --format=template: read}}
    volume network:
      commands:
        ls list inspect: {flags: -q -f= --quiet --filter= --format= --no-trunc, operands: text}
        create: create
        connect disconnect: update
        rm remove prune: delete
    buildx builder:
      commands:
        ls version: {flags: --format= --no-trunc, operands: none}
        inspect: private
        build: {does: exec, flags: any}
        create: create
        stop use: update
        rm prune: delete
    compose: {like: docker-compose}
    search manifest: remote
    run exec build start restart attach: {does: exec, flags: any --env-file=name -e=}
    create pull tag commit save load cp: create
    stop kill pause unpause push rename update login logout use: update
    rm rmi remove prune: delete
  examples:
    harmless: [docker ps -a, "docker logs --tail 50 -f app", "docker inspect -f '{{.State.Status}}' app", docker image ls, docker logs $(docker ps -q), docker compose -f a.yml ps]
    exec: [docker run --rm alpine rm -rf /, "docker -H tcp://a ps", docker compose up -d, docker exec app ls, docker buildx history rm a, podman system service]
    read: [docker inspect app, "docker inspect -f '{{json .Config}}' app", "docker inspect -f '{{$a:=.}}{{json $a}}' app"]
    delete: [docker system prune -af, docker compose down -v]
    secrets: ["docker run -v ~/.aws:/root/.aws a", docker top app e]

docker-compose podman-compose:
  does: outside
  flags: -p= -f=local --file=local --project-name= --profile= --env-file=name
  info: -v
  commands:
    ps ls logs images top port version: {flags: -aqft -n= --all --quiet --follow --tail= --since= --until= --timestamps --no-* --format= --services --status= --filter= --short, operands: text}
    config: {does: private, when: {-q --quiet --services --volumes --profiles --images: read}}
    up run exec build start restart: {does: exec, flags: any}
    stop kill pull push pause: update
    down rm: delete
  examples: {harmless: [docker-compose logs -f web, docker-compose config --services], read: [docker-compose config, "docker-compose -f oci://example.com/a ps"]}

kubectl oc k:
  does: global-flags outside
  flags: -A -nlc= -o=mention --namespace= --context= --all-namespaces --selector= --output=mention --container= --request-timeout=
  commands:
    get describe: {flags: -w -L= --watch --show-* --no-headers --sort-by= --field-selector= --ignore-not-found --label-columns=, operands: resource}
    logs: {flags: -fp --follow --previous --tail= --since= --since-time= --timestamps --all-containers --prefix, operands: text}
    top explain version api-resources api-versions events: {flags: --client --short --containers --sort-by= --recursive --for= --namespaced, operands: text}
    cluster-info: {operands: none}
    auth: {commands: {can-i whoami: {flags: --list, operands: text}}}
    config:
      commands:
        current-context get-contexts get-clusters: read
        view: {flags: --minify, when: {--raw --flatten: secret}}
        delete-*: delete
        "*": update
    rollout: {commands: {status history: {flags: --timeout= --revision=}, "*": update}}
    create expose: create
    apply patch edit scale set label annotate replace cordon uncordon taint cp autoscale: update
    exec run debug attach port-forward proxy: exec
    delete drain: delete
  examples:
    harmless: [kubectl get pods -n web -o wide, kubectl -n web logs api --tail=50, kubectl config current-context, kubectl get pod secret-sync]
    secrets: [kubectl get secret db -o yaml, "kubectl get pods,secrets", kubectl config view --raw]
    exec: ["kubectl get pods --server=https://example.com", kubectl get --raw /api]
    update: [kubectl apply -f a.yaml]
    delete: [kubectl delete ns web]

helm:
  does: global-flags outside
  flags: -Aa -no= --namespace= --all-namespaces --all --output= --kube-context= --short
  groups: repo
  commands:
    list ls history version search: {operands: text}
    status: {operands: text, when: {-o= --output=: private}}
    get: private
    # A chart's schema can refer to any address, which `lint` fetches.
    show lint: remote
    install add create package pull: create
    upgrade rollback update: update
    uninstall delete remove: delete
  examples: {harmless: [helm list -A, helm status a], read: [helm status a -o json, helm lint ./chart], update: [helm upgrade a ./chart], exec: [helm template a --post-renderer ./x]}

minikube kind k3d colima limactl multipass:
  does: outside
  commands:
    status list ls: read
    version: {operands: none}
    get: {commands: {clusters nodes: read, kubeconfig: secret}}
    start stop create: update
    delete: delete
  examples: {harmless: [minikube status, kind get clusters], secrets: [kind get kubeconfig], delete: [kind delete cluster]}

# Every subcommand, and its help, loads the project's Vagrantfile, which is Ruby.
vagrant:
  does: exec no-help outside
  info: --version -v
  commands: {destroy: delete}
  examples: {harmless: [vagrant --version], exec: [vagrant status, vagrant version, vagrant --help], delete: [vagrant destroy]}
