type: aws:ecr_image
title: image
is: [image, container]
view: small
glue: true
properties:
  Repo: {type: aws:ecr_repo, to: none}
  Tag: {to: none}
  Context: {default: ., to: none}
  Dockerfile: {default: "${self.name}.Dockerfile", to: none}
  Platform: {default: linux/amd64, min: 3, to: none}
attributes:
  ImageName: =own('triggers_replace')
rules:
  - make: aws:ecr_repo
    name: ${self.name}-ecr_repo
    into: self.Repo
    why: is pushed to a repository
lower:
  login:
    ephemeral: aws_ecr_authorization_token
  main:
    resource: terraform_data
    with:
      # Images that share a repository must not share a tag.
      triggers_replace: ${self.Repo#Url}:${self.Tag or if(self.Repo.name == self.name + '-ecr_repo', '', identifier(self.name) + '-') + variable('image_tag', 'The tag of the images that are built, such as the commit. A new tag builds them anew.')}
      provisioner local-exec:
        - command: printenv PASSWORD | docker login --username AWS --password-stdin "$REGISTRY"
          environment: {$map: {PASSWORD: "=part('login', 'password')", REGISTRY: "=part('login', 'proxy_endpoint')"}}
        - command: docker manifest inspect "$IMAGE" >/dev/null 2>&1 || { docker build --provenance=false --platform "$PLATFORM" --file "$DOCKERFILE" --tag "$IMAGE" "$CONTEXT" && docker push "$IMAGE"; }
          environment:
            $map:
              IMAGE: =keyword('self.triggers_replace')
              PLATFORM: =self.Platform
              DOCKERFILE: =source_path(self.Dockerfile)
              CONTEXT: =source_path(self.Context)
deploy:
  ecr: >-
    GetAuthorizationToken BatchCheckLayerAvailability BatchGetImage GetDownloadUrlForLayer
    InitiateLayerUpload UploadLayerPart CompleteLayerUpload PutImage
