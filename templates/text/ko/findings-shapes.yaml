angle_reading: 각도를 잘못 읽은 것으로 보입니다. `{side}`에 `{line}` 설정을 쓰면 확인한 객체 {total}개 중 {count}개에서 박스가 뚜렷하게 더 잘 맞습니다. 이 추정은 결과에 반영하지 않았습니다.
angle_unit: '`{side}`의 각도는 최댓값이 {largest}입니다. `{line}` 설정과 맞지 않으므로 단위가 도인지 라디안인지 확인하십시오.'
area_against_box_with_scale: "객체 {total}개 중 {count}개는 `area`가 박스와 맞지 않습니다(예: {box} 박스에 {area}). {scale}는 모든 거리를 이 값으로 나눕니다. 값을 고치거나 `keypoint_area: box`를 지정하십시오."
corners_cross: '`{side}`에서 변이 서로 교차하여 어떤 것과도 매칭되지 않는 도형: {total}개 중 {count}개. 꼭짓점을 둘레 순서대로 적으십시오.'
gaussian_overlap: Ultralytics는 회전 박스를 두 가우스 분포의 겹침(ProbIoU)으로 비교합니다. 이는 다른 지표이며 mAP가 대체로 더 높습니다. 여기서는 다각형의 IoU를 사용합니다.
iou_on_threshold: 'IoU가 임계값과 정확히 같아 매칭으로 보지 않은 검출: {count}개. DOTA 평가 도구는 반올림 오차에 따라 매칭 여부가 갈리므로 값이 다를 수 있습니다.'
keypoint_area_from_box: 정답에 `area`가 없어 CrowdPose 및 Ultralytics와 같이 박스 넓이의 {share}배로 OKS를 계산했습니다. COCO의 수치는 마스크 넓이를 사용하므로 비교할 수 없습니다.
keypoint_layout: 자세를 적은 줄의 키포인트당 숫자가 2개인지 3개인지 분명하지 않습니다. 세 번째 숫자가 0, 1, 2가 아니어서 `{line}` 형태로 읽었습니다. `kpt_shape`를 지정하십시오.
keypoint_names_differ: '예측의 키포인트 이름 순서가 정답과 다릅니다: {names}. 파일 내 순서로 비교했습니다.'
keypoint_order: '키포인트 순서가 다른 것으로 보입니다. 다음 예측 점(1부터 셈)이 정답의 다른 키포인트 위에 있습니다: {moves}. 평균 유사도는 현재 {now}, 순서를 바꾸면 {then}입니다. 정답의 순서대로 적고 좌우를 확인하십시오.'
keypoints_at_origin: '(0, 0)에 있는 예측 키포인트: {count}개. 일부 도구는 확신도가 낮은 점을 이렇게 기록합니다. 모두 이미지 모서리의 점으로 평가했습니다.'
keypoints_look_normalized: '`{side}`의 키포인트가 거의 0~1 범위에 있지만 픽셀로 읽었습니다. 박스와 키포인트가 정규화된 값이면 `normalized: true`를 추가하십시오.'
keypoints_without_flags: '정답에 가시성 표시가 없습니다. (0, 0)에 있거나 좌표가 음수여서 레이블이 없는 것으로 본 키포인트: {count}개.'
nothing_matched_with_poses: "객체와 매칭된 자세가 하나도 없습니다. 좌표 단위, 키포인트 순서, 클래스를 확인하십시오."
num_keypoints_differs: '레이블이 있는 키포인트의 유무가 `num_keypoints`와 가시성 표시에서 서로 다른 객체: {count}개. pycocotools와 같이 `num_keypoints`로 무시 여부를 정했습니다.'
objects_without_keypoints: '키포인트가 없어 찾지 않아도 되는 객체: {count}개.'
outside_image_with_poses: "`{side}`의 자세 {total}개 중 {count}개는 키포인트가 이미지를 벗어납니다. 잘라 내지 않고 그대로 평가했습니다."
pose_without_area: '키포인트는 있지만 넓이가 0이어서 정확히 일치하는 자세만 매칭되는 객체: {count}개.'
results_partly_boxed: '`bbox`가 있는 결과는 {count}개뿐입니다. pycocotools와 같이 크기 구간에 박스를 쓸지는 첫 결과로 정하며, 박스가 없는 결과의 크기는 키포인트로 구합니다.'
sigmas_assumed: 정답에 키포인트 17개의 이름이 없습니다. COCO의 사람 골격으로 보고 그 시그마를 적용했습니다.
sigmas_in_data_yaml: "데이터 세트의 `kpt_oks_sigmas`에는 다른 시그마가 적혀 있습니다. OKS에는 설정의 `sigmas`를 사용합니다."
sigmas_not_read: "`{source}` 파일에 `kpt_oks_sigmas`가 있지만 COCO의 시그마를 사용했습니다. 이 파일을 `truth`로 지정하거나 값을 `sigmas`에 옮겨 적으십시오."
sigmas_of_person: '기본 시그마는 COCO의 사람 골격용이지만 정답의 키포인트 이름이 다릅니다: {names}. 이 골격의 `sigmas`를 지정하십시오.'
skeletons_differ: '키포인트 이름이 첫 범주와 다른 범주: {classes}. 모든 범주에 같은 시그마를 적용하고 오차는 순서별로 합산했습니다.'
