<?xml version="1.0"?>
{% macro material(rgb) %}
<material><ambient>{{ rgb }} 1</ambient><diffuse>{{ rgb }} 1</diffuse></material>
{% endmacro %}
{# The description has no body, so the one made up here is hidden from the robot's own cameras. #}
{% macro part(name, pose, shape, size, rgb) %}
<visual name="{{ name }}">
  <pose>{{ pose | join(" ") }}</pose>
  <visibility_flags>2</visibility_flags>
  <geometry>
  {% if shape == "box" %}
    <box><size>{{ size | join(" ") }}</size></box>
  {% else %}
    <cylinder><radius>{{ size[0] }}</radius><length>{{ size[1] }}</length></cylinder>
  {% endif %}
  </geometry>
  {{ material(rgb) }}
</visual>
{% endmacro %}
{% macro inertial(mass, moment, x=0, z=0) %}
<inertial>
  <pose>{{ x }} 0 {{ z }} 0 0 0</pose>
  <mass>{{ mass }}</mass>
  <inertia><ixx>{{ moment }}</ixx><iyy>{{ moment }}</iyy><izz>{{ moment }}</izz></inertia>
</inertial>
{% endmacro %}
{# A ball touches at one point, so the track's width is known and wheel odometry holds in a turn. #}
{% macro ball(name, xyz, radius, friction) %}
<collision name="{{ name }}">
  <pose>{{ xyz | join(" ") }} 0 0 0</pose>
  <geometry><sphere><radius>{{ radius }}</radius></sphere></geometry>
  <surface><friction><ode><mu>{{ friction }}</mu><mu2>{{ friction }}</mu2></ode></friction></surface>
</collision>
{% endmacro %}
{% macro sensor(topic, type, camera, period_ms, sees_robot=false) %}
<sensor name="{{ topic | replace('/', '_') }}" type="{{ type }}">
  <pose>{{ camera.xyz | join(" ") }} {{ camera.rpy | join(" ") }}</pose>
  <topic>{{ topic }}</topic>
  {# Gazebo rounds the period down. #}
  <update_rate>{{ 1000 / (period_ms + 1e-7) }}</update_rate>
  <camera>
    <horizontal_fov>{{ camera.horizontal_fov }}</horizontal_fov>
    <image>
      <width>{{ camera.lens.width }}</width>
      <height>{{ camera.lens.height }}</height>
      <anti_aliasing>{{ 4 if sees_robot else 0 }}</anti_aliasing>
    </image>
    <clip><near>{{ camera.xyz[2] / 10 }}</near><far>{{ camera.xyz[2] * 20 }}</far></clip>
    {% if not sees_robot %}<visibility_mask>1</visibility_mask>{% endif %}
    {% if type == "segmentation" %}<segmentation_type>semantic</segmentation_type>{% endif %}
  </camera>
</sensor>
{% endmacro %}
{% set orange, steel, black = "0.95 0.45 0.08", "0.62 0.65 0.68", "0.12 0.12 0.13" %}
{% set sky, horizon, eye = "0.95 0.95 1", "0.68 0.8 0.93", robot.chase.xyz %}
{% set boom, deck = robot.boom, robot.nozzle_height + 0.07 %}
<sdf version="1.9">
<world name="field">
  <physics name="steps" type="dart">
    <max_step_size>0.001</max_step_size>
    <real_time_factor>{{ 1 if window or free_running else 4 }}</real_time_factor>
  </physics>
  <gz:policies xmlns:gz="http://gazebosim.org/schema">
    <include_server_config_plugins>false</include_server_config_plugins>
    <include_gui_default_plugins>{{ free_running | lower }}</include_gui_default_plugins>
  </gz:policies>
  <plugin filename="gz-sim-physics-system" name="gz::sim::systems::Physics"/>
  <plugin filename="gz-sim-sensors-system" name="gz::sim::systems::Sensors">
    <render_engine>ogre2</render_engine>
  </plugin>
  {% if window or free_running %}
  <plugin filename="gz-sim-scene-broadcaster-system" name="gz::sim::systems::SceneBroadcaster"/>
  {% endif %}
  {% if window and not free_running %}
  {# It has no play button, which would break the lock-step. #}
  <gui>
    <plugin filename="MinimalScene" name="Field">
      <gz-gui>
        <property type="bool" key="showTitleBar">false</property>
        <property type="string" key="state">docked</property>
      </gz-gui>
      <engine>ogre2</engine>
      <scene>scene</scene>
      <ambient_light>{{ sky }}</ambient_light>
      <background_color>{{ horizon }}</background_color>
      <camera_pose>{{ start.real + eye[0] }} {{ start.imag + eye[1] }} {{ eye[2] }} {{ robot.chase.rpy | join(" ") }}</camera_pose>
    </plugin>
    {% for name in ("GzSceneManager", "InteractiveViewControl", "CameraTracking") %}
    <plugin filename="{{ name }}" name="{{ name }}">
      <gz-gui>
        <property type="string" key="state">floating</property>
        <property type="bool" key="showTitleBar">false</property>
        <property type="double" key="width">5</property>
        <property type="double" key="height">5</property>
      </gz-gui>
      {% if loop.last %}
      <follow_target>robot</follow_target>
      <follow_offset>{{ eye | join(" ") }}</follow_offset>
      <follow_pgain>0.5</follow_pgain>
      {% endif %}
    </plugin>
    {% endfor %}
  </gui>
  {% endif %}
  <scene>
    <ambient>{{ sky }} 1</ambient>
    <background>{{ horizon }} 1</background>
    <grid>false</grid>
  </scene>
  <light name="sun" type="directional">
    <cast_shadows>{{ shadows | lower }}</cast_shadows>
    <visualize>false</visualize>
    <diffuse>0.85 0.83 0.78 1</diffuse>
    <specular>0.1 0.1 0.1 1</specular>
    <direction>{{ sunlight | join(" ") }}</direction>
  </light>

  <model name="ground">
    <static>true</static>
    <link name="ground">
      <collision name="plane">
        <geometry><plane><normal>0 0 1</normal><size>1000 1000</size></plane></geometry>
      </collision>
      {% for xyz, radius in clods %}
      {{ ball("clod_%d" % loop.index, xyz, radius, 1) }}
      {% endfor %}
      {% for visual in ground.visuals %}
      <visual name="visual_{{ loop.index }}">
        <pose>0 {{ visual.y }} 0 0 0 0</pose>
        <cast_shadows>false</cast_shadows>
        <geometry><mesh><uri>{{ visual.mesh }}</uri></mesh></geometry>
        <material>
          <double_sided>true</double_sided>
          {% set map = "emissive_map" if visual.glows else "albedo_map" %}
          <diffuse>{{ "0 0 0" if visual.glows else "1 1 1" }} 1</diffuse>
          <emissive>{{ "1 1 1" if visual.glows else "0 0 0" }} 1</emissive>
          <specular>0 0 0 1</specular>
          <pbr><metal>
            <{{ map }}>{{ visual.texture }}</{{ map }}>
            <roughness>1</roughness>
            <metalness>0</metalness>
          </metal></pbr>
        </material>
        {% if visual.label %}
        <plugin filename="gz-sim-label-system" name="gz::sim::systems::Label">
          <label>{{ visual.label }}</label>
        </plugin>
        {% endif %}
      </visual>
      {% endfor %}
    </link>
  </model>

  <model name="robot">
    <pose>{{ start.real }} {{ start.imag }} 0 0 0 0</pose>
    <link name="base_link">
      {{ inertial(30, 1.5, robot.caster_x / 3, 0.1) }}
      {{ part("body", (-0.05, 0, deck + 0.03, 0, 0, 0), "box", (0.34, 0.34, 0.1), orange) }}
      {{ part("tank", (-0.08, 0, deck + 0.14, 1.5708, 0, 0), "cylinder", (0.07, 0.26), "0.92 0.92 0.86") }}
      {{ part("boom", (boom.x, (boom.positions[0] + boom.positions[-1]) / 2, robot.nozzle_height + 0.035, 0, 0, 0), "box", (0.025, boom.width, 0.025), steel) }}
      {{ part("boom_arm", (boom.x / 2, 0, deck - 0.015, 0, 0, 0), "box", (boom.x | abs + 0.03, 0.04, 0.02), steel) }}
      {{ part("axle", (0, 0, deck, 0, 0, 0), "box", (0.03, 2 * robot.half_track - 0.05, 0.03), steel) }}
      {% for y in boom.positions %}
      {{ part("nozzle_%d" % loop.index0, (boom.x, y, robot.nozzle_height + 0.012, 0, 0, 0), "box", (0.012, 0.012, 0.024), "0.9 0.8 0.1") }}
      {% endfor %}
      {% for side in (1, -1) %}
      {% set y = side * robot.half_track %}
      {{ part("leg_%d" % side, (0, y - side * 0.04, (deck + robot.wheel_radius) / 2, 0, 0, 0), "box", (0.03, 0.02, deck - robot.wheel_radius + 0.03), steel) }}
      {{ part("rail_%d" % side, (robot.caster_x / 2, y, deck, 0, 0, 0), "box", (0.03 - robot.caster_x, 0.03, 0.03), steel) }}
      {{ part("fork_%d" % side, (robot.caster_x, y, (deck + robot.caster_radius) / 2, 0, 0, 0), "box", (0.02, 0.02, deck - robot.caster_radius), steel) }}
      {{ part("caster_%d" % side, (robot.caster_x, y, robot.caster_radius, 1.5708, 0, 0), "cylinder", (robot.caster_radius, 0.035), black) }}
      {{ ball("caster_contact_%d" % side, (robot.caster_x, y, robot.caster_radius), robot.caster_radius, 0) }}
      {% endfor %}
      {% set top = robot.cameras.values() | map(attribute="xyz.2") | max + 0.05 %}
      {{ part("mast", (0.08, 0, (top + deck) / 2, 0, 0, 0), "box", (0.025, 0.025, (top - deck) | abs + 0.02), steel) }}
      {% for name, camera in robot.cameras.items() %}
      {% set x, y, z = camera.xyz %}
      {{ part("camera_" ~ name ~ "_arm", ((x + 0.08) / 2, y, top, 0, 0, 0), "box", ((x - 0.08) | abs + 0.02, 0.02, 0.02), steel) }}
      {{ part("camera_" ~ name ~ "_bar", (0.08, y / 2, top, 0, 0, 0), "box", (0.02, y | abs + 0.02, 0.02), steel) }}
      {{ part("camera_" ~ name ~ "_case", (x, y, z + 0.025) + camera.rpy, "box", (0.06, 0.05, 0.05), black) }}
      {{ sensor(name ~ "/image", "camera", camera, period_ms) }}
      {% if labels_ms %}
      {{ sensor(name ~ "/truth/labels", "segmentation", camera, labels_ms) }}
      {% endif %}
      {% endfor %}
      {% if film_ms %}
      {{ sensor("robot/chase/view", "camera", robot.chase, film_ms, true) }}
      {% endif %}
    </link>
    {% for name, side in (("left", 1), ("right", -1)) %}
    <link name="{{ name }}_wheel">
      <pose>0 {{ side * robot.half_track }} {{ robot.wheel_radius }} 0 0 0</pose>
      {{ inertial(2, 0.01) }}
      {{ ball("contact", (0, 0, 0), robot.wheel_radius, 1) }}
      {{ part("tyre", (0, 0, 0, 1.5708, 0, 0), "cylinder", (robot.wheel_radius, 0.05), black) }}
      {{ part("hub", (0, 0, 0, 0, 0, 0), "box", (0.09, 0.056, 0.09), orange) }}
    </link>
    <joint name="{{ name }}_axle" type="revolute">
      <parent>base_link</parent>
      <child>{{ name }}_wheel</child>
      <axis><xyz>0 1 0</xyz></axis>
    </joint>
    {% endfor %}
    <plugin filename="gz-sim-diff-drive-system" name="gz::sim::systems::DiffDrive">
      <left_joint>left_axle</left_joint>
      <right_joint>right_axle</right_joint>
      <wheel_separation>{{ 2 * robot.half_track }}</wheel_separation>
      <wheel_radius>{{ robot.wheel_radius }}</wheel_radius>
      <max_linear_acceleration>{{ 1.2 * acceleration }}</max_linear_acceleration>
      <min_linear_acceleration>{{ -1.2 * acceleration }}</min_linear_acceleration>
      <max_angular_acceleration>{{ 2 * acceleration / robot.half_track }}</max_angular_acceleration>
      <min_angular_acceleration>{{ -2 * acceleration / robot.half_track }}</min_angular_acceleration>
      <topic>cmd_vel</topic>
      <odom_topic>odom</odom_topic>
      <odom_publish_frequency>50</odom_publish_frequency>
      <frame_id>odom</frame_id>
      <child_frame_id>base_link</child_frame_id>
    </plugin>
    <plugin filename="gz-sim-odometry-publisher-system" name="gz::sim::systems::OdometryPublisher">
      <dimensions>3</dimensions>
      <odom_topic>true_pose</odom_topic>
      <odom_publish_frequency>1000</odom_publish_frequency>
    </plugin>
  </model>
</world>
</sdf>
